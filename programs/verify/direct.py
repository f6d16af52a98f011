"""Ask for the verdict alone."""

from typing import Any

import dspy

from veridic.programs.calls import ask
from veridic.programs.verify.base import VerifyProgram
from veridic.signatures.verify import JudgeDirectly


class DirectVerify(VerifyProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__()
        self.temperature = temperature
        self.judge = dspy.Predict(JudgeDirectly)

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        return self.judged(self.judge, ask(self.judge, given, temperature=self.temperature))
