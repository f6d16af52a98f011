"""Ask for the verdict alone."""

from typing import Any

import dspy

from veridic.programs.calls import ask
from veridic.programs.outcome import outcome
from veridic.programs.verify.base import VerifyProgram
from veridic.signatures.verify import JudgeDirectly


class DirectVerify(VerifyProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__()
        self.temperature = temperature
        self.judge = dspy.Predict(JudgeDirectly)

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        reply = ask(self.judge, given, temperature=self.temperature)
        return outcome(verdict=reply.verdict, scores=reply.get("scores"))
