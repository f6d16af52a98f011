"""Self-Refine: draft, then review and revise until the review is content."""

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import PAPER_TEMPERATURE, AnswerProgram, decide
from veridic.programs.calls import disown
from veridic.programs.outcome import Reasoned, outcome
from veridic.signatures.answer import ReasonThenAnswer, ReviewDraft, ReviseDraft
from veridic.text.words import normalise
from veridic.types import Step


class Draft(Reasoned):
    stage: str = "draft"
    answer: str


class Review(Step):
    stage: str = "feedback"
    feedback: str
    content: bool


class SelfRefine(AnswerProgram):
    def __init__(self, temperature: float | None = PAPER_TEMPERATURE, rounds: int = 3) -> None:
        super().__init__(temperature)
        self.rounds = rounds
        self.draft = dspy.Predict(ReasonThenAnswer)
        self.review = dspy.Predict(ReviewDraft)
        self.revise = dspy.Predict(ReviseDraft)

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        reply = self.consult(self.draft, row)
        steps: list[Step] = [Draft(reasoning=reply.reasoning, answer=reply.answer)]
        drafts, rejections = [reply], []
        for number in range(self.rounds):
            draft = {"reasoning": reply.reasoning, "answer": reply.answer}
            review = self.consult(self.review, row, number, draft=draft)
            steps.append(Review(feedback=review.feedback, content=review.draft_is_right == "yes"))
            if review.draft_is_right == "yes":
                break
            rejections.append(review)
            reply = self.consult(self.revise, row, number, draft=draft, feedback=review.feedback)
            steps.append(Draft(stage="revision", reasoning=reply.reasoning, answer=reply.answer))
            drafts.append(reply)
        for earlier, rejection in zip(drafts, rejections, strict=False):
            disown([rejection if normalise(earlier.answer) == normalise(reply.answer) else earlier])
        return outcome(**decide(reply, row), steps=steps)
