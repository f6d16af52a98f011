"""Read the text in windows, keep the one that most takes a side, and quote the sentence that carries it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import dspy

from veridic.inputs import StanceInputs
from veridic.models.language import doubt_if_foreign
from veridic.programs.calibration import Calibration, Signals
from veridic.programs.calls import fan_out
from veridic.programs.outcome import outcome
from veridic.programs.scoring import odds
from veridic.programs.stance.base import VERDICTS
from veridic.programs.stance.codebook import entries_of
from veridic.programs.stance.judges import SIDES, ByChat, ByEntailment, ByHeads, Judge
from veridic.programs.stance.views import as_target
from veridic.programs.unaided import lacks_model, on_own_model
from veridic.signatures.grounded import JudgeClaim, JudgeTopic
from veridic.signatures.stance import LabelWindow
from veridic.text.spans import sentences_of, windows_of
from veridic.text.words import occurs
from veridic.types import Passage

if TYPE_CHECKING:
    from veridic.reader.reader import Reader

WINDOW_CHARACTERS = 1200


class GroundedStance(dspy.Module):
    """A text takes a side if that scores highest; with a `threshold`, if the likelier side scores that much.

    Without a `reader`, the stages ask any LM.
    """

    def __init__(self, codebook: Mapping[str, Any] | None = None, threshold: float | None = None) -> None:
        super().__init__()
        self.codebook = entries_of({} if codebook is None else codebook)
        self.threshold = threshold
        self.reader: Reader | None = None
        self.label = dspy.Predict(LabelWindow)
        self.quote = dspy.Predict(JudgeClaim)
        self.topic = dspy.Predict(JudgeTopic)
        self.calibration = Calibration(VERDICTS, SIDES)

    def forward(self, text: str, target: str) -> dspy.Prediction:
        if lacks_model(self):
            return on_own_model(self, "stance", text=text, target=target)
        row = StanceInputs.read({"text": text, "target": target})
        judge = self.judge(self.described(row))
        if self.reader:
            doubt_if_foreign(row.text)
        windows = windows_of(sentences_of([Passage(text=row.text)]), WINDOW_CHARACTERS)
        readings = fan_out(judge.sides, windows)
        window, reading = min(zip(windows, readings, strict=True), key=lambda pair: pair[1]["neutral"])
        signals = Signals(values={side: odds(reading, side, "neutral") for side in SIDES})
        scores = self.calibration.scores(signals.values) or reading
        side = max(SIDES, key=scores.__getitem__)
        if scores[side] >= (scores["neutral"] if self.threshold is None else self.threshold):
            carried = judge.carrying(window, side) if len(window) > 1 else [0.0]
            found = {"verdict": side, "evidence": [window[carried.index(max(carried))].as_evidence("supports")]}
        else:
            on_topic = any(fan_out(judge.is_about, windows))
            found = {"verdict": "neutral", "reason": "no_position" if on_topic else "off_topic"}
        confidence = self.calibration.confidence(str(found["verdict"]), scores, signals.values)
        return outcome(target=row.target, scores=scores, confidence=confidence, steps=[signals], **found)

    def described(self, row: StanceInputs) -> str:
        """The target as a reader should see it, with its definition and any other name that the text uses."""
        name = row.target if self.reader and self.reader.has_heads else as_target(row.target)
        if entry := self.codebook.get(row.target.strip().casefold()):
            notes = [*(alias for alias in entry.aliases if occurs(alias, row.text)), entry.definition.rstrip(". ")]
            return f"{name} ({', '.join(filter(None, notes))})" if any(notes) else name
        return name

    def judge(self, target: str) -> Judge:
        if not self.reader:
            return ByChat(self, target)
        return (ByHeads if self.reader.has_heads else ByEntailment)(self.reader, target)
