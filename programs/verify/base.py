"""What the methods for `verify` share."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

import dspy

from veridic.inputs import VerifyInputs
from veridic.programs.calibration import Calibration
from veridic.programs.decision import Decision
from veridic.programs.outcome import Claiming, outcome
from veridic.programs.voting import Path, poll
from veridic.signatures.fields import QuestionAndAnswer

VERDICTS = ("correct", "incorrect")
PAPER_TEMPERATURES = (0.1, 0.2, 0.3, 0.4, 0.5)


class Findings(Claiming):
    stage: str = "plan"
    findings: list[QuestionAndAnswer]

    def asserted(self) -> list[str | None]:
        return [finding.sub_answer for finding in self.findings]


class VerifyProgram(dspy.Module):
    """An answer and its context in; `correct` or `incorrect` out. Without a question, the answer is a claim."""

    def __init__(self) -> None:
        super().__init__()
        self.calibration = Calibration(VERDICTS)

    def forward(self, answer: str, context: Any, question: str | None = None, history: Any = None) -> dspy.Prediction:
        row = VerifyInputs.read({"question": question, "answer": answer, "context": context, "history": history})
        if not any(passage.text.strip() for passage in row.context):
            warning = "The context is empty, so no model was asked."
            return outcome(verdict="incorrect", reason="unsupported", warnings=[warning])
        return self.calibration.applied(self.check(shown(row)))

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        raise NotImplementedError


def shown(row: VerifyInputs) -> dict[str, Any]:
    context = [passage.text for passage in row.context]
    return {"context": context, "history": row.history, "question": row.question, "given_answer": row.answer}


DECISION = Decision("verdict", evidence="context", shown=shown, read=itemgetter("verdict"))


def by_majority(path: Path, temperatures: Sequence[float], stop_early: bool) -> dspy.Prediction:
    """A tie is `incorrect`: an answer that half the votes doubt has not been verified."""
    votes = poll(path, temperatures, stop_early)
    return outcome(verdict=votes.majority(tie="incorrect"), **votes.record(VERDICTS))
