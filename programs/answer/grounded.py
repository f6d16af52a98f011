"""Find what the context answers, with its quotes: nothing, one answer, or two that differ."""

from typing import TYPE_CHECKING, Any

import dspy

from veridic.inputs import AnswerInputs
from veridic.models.language import doubt_if_foreign
from veridic.programs.answer import by_chat, by_reader
from veridic.programs.answer.base import ANSWERED, VERDICTS, AnswerProgram
from veridic.programs.answer.findings import Findings
from veridic.programs.calibration import Calibration, Signals
from veridic.programs.outcome import outcome
from veridic.programs.questions import posed
from veridic.programs.unaided import lacks_model, on_own_model
from veridic.signatures import grounded
from veridic.signatures.answer import CONFLICT, UNANSWERABLE
from veridic.text.lines import lines_of
from veridic.text.spans import joined

if TYPE_CHECKING:
    from veridic.reader.reader import Reader


class GroundedAnswer(AnswerProgram):
    """The verdict is the one that scores highest; with a `threshold`, `answered` if that scores so much.

    Without a `reader`, the stages ask any LM.
    """

    def __init__(self, threshold: float | None = None) -> None:
        super().__init__(temperature=None)
        self.threshold = threshold
        self.reader: Reader | None = None
        self.find = dspy.Predict(grounded.FindAnswer)
        self.judge = dspy.Predict(grounded.JudgeClaim)
        self.read = dspy.Predict(grounded.ReadAnswer)
        self.choose = dspy.Predict(grounded.ChooseAnswer)
        self.pick = dspy.Predict(grounded.PickOption)
        self.compare = dspy.Predict(grounded.JudgeSameAnswer)
        self.contradict = dspy.Predict(grounded.JudgeContradiction)
        self.calibration = Calibration(VERDICTS, (*by_reader.SIGNALS, *by_chat.SIGNALS))

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        if lacks_model(self):
            return on_own_model(self, "answer", **dict(row) | {"choices": row.choices or None})
        if not self.reader:
            return self.decided(by_chat.ByChat(self).findings(row))
        lines = lines_of(row.context)
        doubt_if_foreign(row.question, joined(lines[:50]))
        return self.decided(by_reader.by_reader(self.reader, posed(row.question, row.history), lines, row.choices))

    def decided(self, found: Findings) -> dspy.Prediction:
        verdict, details = UNANSWERABLE, dict[str, Any]()
        scores = self.calibration.scores(found.signals) or found.scores
        if scores and found.best:
            verdict = CONFLICT if found.rivals and scores[CONFLICT] > scores[UNANSWERABLE] else UNANSWERABLE
            if scores[ANSWERED] >= (scores[verdict] if self.threshold is None else self.threshold):
                verdict, details = ANSWERED, {"answer": found.best.answer}
            sides = [found.best] if verdict == ANSWERED else found.rivals if verdict == CONFLICT else []
            details |= {"candidates": [each.answer for each in sides]} if verdict == CONFLICT else {}
            details |= {"evidence": [quote.as_evidence("supports") for each in sides for quote in each.quotes]}
        steps = [*found.steps, Signals(values=found.signals, answer=found.best.answer if found.best else None)]
        confidence = self.calibration.confidence(verdict, scores, found.signals) if scores else None
        return outcome(verdict=verdict, scores=scores, confidence=confidence, steps=steps, **details)
