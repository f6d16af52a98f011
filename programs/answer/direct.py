"""Ask for the answer alone."""

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import AnswerProgram, decide
from veridic.programs.outcome import outcome
from veridic.signatures.answer import AnswerDirectly


class DirectAnswer(AnswerProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__(temperature)
        self.respond = dspy.Predict(AnswerDirectly)

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        return outcome(**decide(self.consult(self.respond, row), row))
