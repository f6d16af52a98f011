"""What the methods for `verify` share."""

from collections.abc import Sequence
from operator import itemgetter
from statistics import fmean
from typing import Any

import dspy

from veridic.inputs import VerifyInputs
from veridic.programs.calibration import Calibration, Signals
from veridic.programs.decision import Decision
from veridic.programs.leaning import logs_of
from veridic.programs.outcome import Claiming, outcome
from veridic.programs.voting import Path, poll
from veridic.signatures import anchors
from veridic.signatures.fields import QuestionAndAnswer
from veridic.types import Step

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
        self.calibration = Calibration(VERDICTS, anchors=anchors.VERIFY)

    def forward(self, answer: str, context: Any, question: str | None = None, history: Any = None) -> dspy.Prediction:
        row = VerifyInputs.read({"question": question, "answer": answer, "context": context, "history": history})
        if not any(passage.text.strip() for passage in row.context):
            warning = "The context is empty, so no model was asked."
            return outcome(verdict="incorrect", reason="unsupported", warnings=[warning])
        return self.calibration.applied(self.check(shown(row)))

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        raise NotImplementedError

    def judged(self, stage: dspy.Predict, reply: dspy.Prediction, steps: Sequence[Step] = ()) -> dspy.Prediction:
        return outcome(**self.calibration.evened(stage, reply, "verdict"), steps=steps)


def shown(row: VerifyInputs) -> dict[str, Any]:
    context = [passage.text for passage in row.context]
    return {"context": context, "history": row.history, "question": row.question, "given_answer": row.answer}


DECISION = Decision("verdict", evidence="context", shown=shown, read=itemgetter("verdict"))


def by_majority(path: Path, temperatures: Sequence[float], stop_early: bool) -> dspy.Prediction:
    """A tie is `incorrect`: an answer that half the votes doubt has not been verified."""
    votes = poll(path, temperatures, stop_early)
    verdict, record = votes.majority(tie="incorrect"), votes.record(VERDICTS)
    if all(path.scores for path in votes.cast):  # They tell a calibration more than a count of five votes does.
        means = {name: fmean(logs_of(path.scores)[name] for path in votes.cast) for name in VERDICTS}
        record["steps"].append(Signals(values=means))
    return outcome(verdict=verdict, **record)
