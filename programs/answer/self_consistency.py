"""Self-consistency: sample several chains of thought, and take the commonest answer."""

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import PAPER_TEMPERATURE, VERDICTS
from veridic.programs.answer.cot import CotAnswer
from veridic.programs.outcome import outcome
from veridic.programs.voting import poll
from veridic.text.words import normalise


class SelfConsistency(CotAnswer):
    def __init__(self, temperature: float = PAPER_TEMPERATURE, paths: int = 4) -> None:
        super().__init__(temperature)
        self.paths = paths

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        votes = poll(lambda number, _: self.path(row, number), [self.temperature] * self.paths)
        winner = votes.plurality(
            lambda path: (path.verdict, path.answer if row.choices else normalise(path.answer or ""))
        )
        return outcome(
            verdict=winner.verdict, answer=winner.answer, candidates=winner.candidates, **votes.record(VERDICTS)
        )
