"""Chain of thought: reason, then judge."""

from typing import Any

import dspy

from veridic.programs.calls import ask
from veridic.programs.outcome import Reasoned
from veridic.programs.verify.base import VerifyProgram
from veridic.signatures.verify import ReasonThenJudge


class CotVerify(VerifyProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__()
        self.temperature = temperature
        self.reason = dspy.Predict(ReasonThenJudge)

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        return self.path(given, None, self.temperature)

    def path(self, given: dict[str, Any], sample: int | None, temperature: float | None) -> dspy.Prediction:
        reply = ask(self.reason, given, temperature=temperature, sample=sample)
        return self.judged(self.reason, reply, [Reasoned(reasoning=reply.reasoning)])
