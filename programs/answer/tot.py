"""Tree of thoughts: at each depth propose several next thoughts, rate them, and keep the best."""

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import PAPER_TEMPERATURE, AnswerProgram, decide
from veridic.programs.calls import disown, fan_out
from veridic.programs.outcome import Claiming, outcome
from veridic.signatures.answer import AnswerFromThoughts, ProposeThought, RateThought


class Branching(Claiming):
    stage: str = "thought"
    kept: str
    ratings: dict[str, float]

    def asserted(self) -> list[str | None]:
        return [self.kept]


class TreeOfThoughts(AnswerProgram):
    def __init__(self, temperature: float | None = PAPER_TEMPERATURE, branching: int = 3, depth: int = 3) -> None:
        super().__init__(temperature)
        self.branching = branching
        self.depth = depth
        self.propose = dspy.Predict(ProposeThought)
        self.rate = dspy.Predict(RateThought)
        self.conclude = dspy.Predict(AnswerFromThoughts)

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        steps: list[Branching] = []
        for _ in range(self.depth):
            steps.append(self.branch(row, [step.kept for step in steps]))
        reply = self.consult(self.conclude, row, thoughts=[step.kept for step in steps])
        return outcome(**decide(reply, row), steps=steps)

    def branch(self, row: AnswerInputs, thoughts: list[str]) -> Branching:
        proposals = fan_out(lambda n: self.consult(self.propose, row, n, thoughts=thoughts), range(self.branching))
        distinct = list(dict.fromkeys(proposal.next_thought for proposal in proposals))
        replies = fan_out(lambda each: self.consult(self.rate, row, thoughts=thoughts, next_thought=each), distinct)
        ratings = dict(zip(distinct, map(_expected, replies), strict=True))
        kept = max(distinct, key=ratings.__getitem__)
        disown(proposal for proposal in proposals if proposal.next_thought != kept)
        return Branching(kept=kept, ratings=ratings)


def _expected(reply: dspy.Prediction) -> float:
    return sum(int(rating) * share for rating, share in (reply.get("scores") or {reply.rating: 1.0}).items())
