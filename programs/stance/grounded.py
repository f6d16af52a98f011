"""Read the text in windows, keep the one that most takes a side, and quote the sentence that carries it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import dspy

from veridic.inputs import StanceInputs
from veridic.models.language import doubt_if_foreign
from veridic.programs.calibration import Calibration, Signals, softmax
from veridic.programs.calls import fan_out
from veridic.programs.outcome import outcome
from veridic.programs.scoring import odds, scores_of
from veridic.programs.stance.base import VERDICTS
from veridic.programs.stance.codebook import entries_of
from veridic.programs.stance.views import as_target
from veridic.programs.unaided import lacks_model, on_own_model
from veridic.reader.readings import Query
from veridic.reader.wording import Wording
from veridic.signatures.grounded import AS_A_SIDE, JudgeClaim, JudgeTopic
from veridic.signatures.stance import LabelWindow
from veridic.text.spans import Span, joined, sentences_of, windows_of
from veridic.text.words import occurs
from veridic.types import Passage

if TYPE_CHECKING:
    from veridic.reader.reader import Reader

SIDES = ("favor", "against")
WINDOW_CHARACTERS = 1200
# The reader entails "about" only for a text's main subject, so the bar is low. It was set on VAST's dev rows.
_ON_TOPIC = -5.0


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
        described = self.described(row)
        if self.reader:
            doubt_if_foreign(row.text)
        windows = windows_of(sentences_of([Passage(text=row.text)]), WINDOW_CHARACTERS)
        readings = fan_out(lambda window: self.sides(joined(window), described), windows)
        window, reading = min(zip(windows, readings, strict=True), key=lambda pair: pair[1]["neutral"])
        signals = Signals(values={side: odds(reading, side, "neutral") for side in SIDES})
        scores = self.calibration.scores(signals.values) or reading
        side = max(SIDES, key=scores.__getitem__)
        if scores[side] >= (scores["neutral"] if self.threshold is None else self.threshold):
            found = {"verdict": side, "evidence": [self.carrier(window, described, side).as_evidence("supports")]}
        else:
            on_topic = any(fan_out(lambda each: self.is_about(joined(each), described), windows))
            found = {"verdict": "neutral", "reason": "no_position" if on_topic else "off_topic"}
        confidence = self.calibration.confidence(str(found["verdict"]), scores, signals.values)
        return outcome(target=row.target, scores=scores, confidence=confidence, steps=[signals], **found)

    def described(self, row: StanceInputs) -> str:
        """The target as a reader should see it, with its definition and any other name that the text uses."""
        name = as_target(row.target)
        if entry := self.codebook.get(row.target.strip().casefold()):
            notes = [*(alias for alias in entry.aliases if occurs(alias, row.text)), entry.definition.rstrip(". ")]
            return f"{name} ({', '.join(filter(None, notes))})" if any(notes) else name
        return name

    def carrier(self, sentences: list[Span], target: str, side: str) -> Span:
        if len(sentences) == 1:
            return sentences[0]
        scores = fan_out(lambda sentence: self.takes(sentence.text, target, side), sentences)
        return sentences[scores.index(max(scores))]

    def sides(self, text: str, target: str) -> dict[str, float]:
        if not self.reader:
            return scores_of(self.label, text=text, target=target)
        taken = fan_out(lambda side: self.takes(text, target, side), SIDES)
        return softmax(dict(zip(VERDICTS, [*taken, 0.0], strict=True)))

    def takes(self, text: str, target: str, side: str) -> float:
        """The log-odds that the text takes this side."""
        if self.reader:
            return _entailed(self.reader, text, side, target)
        return odds(
            scores_of(self.quote, evidence=text, claim=AS_A_SIDE[side].format(target=target)), "correct", "incorrect"
        )

    def is_about(self, text: str, target: str) -> bool:
        if self.reader:
            return _entailed(self.reader, text, "topic", target) > _ON_TOPIC
        return odds(scores_of(self.topic, text=text, target=target), "yes", "no") > 0


def query_of(wording: Wording, text: str, hypothesis: str, target: str) -> Query:
    """Training and reading both go through this. `hypothesis` is a side, or `topic`."""
    return Query(context=text, text=getattr(wording, hypothesis).format(target=target))


def _entailed(reader: "Reader", text: str, hypothesis: str, target: str) -> float:
    whole = reader(query_of(reader.wording, text, hypothesis, target)).whole
    return whole["entailed"] - whole["not entailed"]
