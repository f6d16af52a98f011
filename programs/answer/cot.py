"""Chain of thought: reason, then answer."""

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import PAPER_TEMPERATURE, AnswerProgram, decide
from veridic.programs.outcome import Reasoned, outcome
from veridic.signatures.answer import ReasonThenAnswer


class CotAnswer(AnswerProgram):
    def __init__(self, temperature: float | None = PAPER_TEMPERATURE) -> None:
        super().__init__(temperature)
        self.reason = dspy.Predict(ReasonThenAnswer)

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        return self.path(row)

    def path(self, row: AnswerInputs, sample: int | None = None) -> dspy.Prediction:
        reply = self.consult(self.reason, row, sample)
        return outcome(**decide(reply, row), steps=[Reasoned(reasoning=reply.reasoning)])
