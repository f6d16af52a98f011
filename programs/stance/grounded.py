"""Read the text in windows, keep the one that most takes a side, and quote the sentence that carries it."""

from collections.abc import Mapping
from typing import Any

import dspy

from veridic.evidence.referents import is_clause
from veridic.evidence.spans import Span, joined, sentences_of, windows_of
from veridic.evidence.text import occurs
from veridic.inputs import StanceInputs
from veridic.programs.calibration import Calibration, Signals
from veridic.programs.calls import fan_out
from veridic.programs.outcome import outcome
from veridic.programs.scoring import odds, scores_of
from veridic.programs.stance.base import VERDICTS
from veridic.programs.stance.codebook import entries_of
from veridic.signatures.grounded import AS_A_SIDE, AS_A_VIEW, JudgeClaim, JudgeTopic
from veridic.signatures.stance import LabelDirectly
from veridic.types import Passage

SIDES = ("favor", "against")
WINDOW_CHARACTERS = 1200


class GroundedStance(dspy.Module):
    """A text takes a side if that scores highest; with a `threshold`, if the likelier side scores that much."""

    def __init__(self, codebook: Mapping[str, Any] | None = None, threshold: float | None = None) -> None:
        super().__init__()
        self.codebook = entries_of({} if codebook is None else codebook)
        self.threshold = threshold
        self.label = dspy.Predict(LabelDirectly)
        self.quote = dspy.Predict(JudgeClaim)
        self.topic = dspy.Predict(JudgeTopic)
        self.calibration = Calibration(VERDICTS, SIDES)

    def forward(self, text: str, target: str) -> dspy.Prediction:
        row = StanceInputs.read({"text": text, "target": target})
        described = self.described(row)
        windows = windows_of(sentences_of([Passage(text=row.text)]), WINDOW_CHARACTERS)
        readings = fan_out(lambda window: scores_of(self.label, text=joined(window), target=described), windows)
        window, reading = min(zip(windows, readings, strict=True), key=lambda pair: pair[1]["neutral"])
        signals = Signals(values={side: odds(reading, side, "neutral") for side in SIDES})
        scores = self.calibration.scores(signals.values) or reading
        side = max(SIDES, key=scores.__getitem__)
        if scores[side] >= (scores["neutral"] if self.threshold is None else self.threshold):
            found = {"verdict": side, "evidence": [self.carrier(window, described, side).as_evidence("supports")]}
        else:
            topics = fan_out(lambda each: scores_of(self.topic, text=joined(each), target=described), windows)
            on_topic = any(topic["yes"] > topic["no"] for topic in topics)
            found = {"verdict": "neutral", "reason": "no_position" if on_topic else "off_topic"}
        confidence = self.calibration.confidence(str(found["verdict"]), scores, signals.values)
        return outcome(target=row.target, scores=scores, confidence=confidence, steps=[signals], **found)

    def described(self, row: StanceInputs) -> str:
        """The target as a reader should see it, with its definition and any other name that the text uses."""
        name = AS_A_VIEW.format(row.target) if is_clause(row.target.lower()) else row.target
        if entry := self.codebook.get(row.target.strip().casefold()):
            notes = [*(alias for alias in entry.aliases if occurs(alias, row.text)), entry.definition.rstrip(". ")]
            return f"{name} ({', '.join(filter(None, notes))})" if any(notes) else name
        return name

    def carrier(self, sentences: list[Span], target: str, side: str) -> Span:
        if len(sentences) == 1:
            return sentences[0]
        claim = AS_A_SIDE[side].format(target=target)
        readings = fan_out(lambda sentence: scores_of(self.quote, evidence=sentence.text, claim=claim), sentences)
        return max(zip(sentences, readings, strict=True), key=lambda pair: pair[1]["correct"])[0]
