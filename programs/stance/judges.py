"""Who reads a text for its stance: the reader by its heads, the reader as an entailment model, or a chat model."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING

from veridic.programs.calibration import softmax
from veridic.programs.calls import fan_out
from veridic.programs.scoring import odds, scores_of
from veridic.programs.stance.base import VERDICTS
from veridic.reader.readings import Query, Reading
from veridic.reader.wording import Wording
from veridic.signatures.grounded import AS_A_SIDE
from veridic.text.lines import laid_out
from veridic.text.spans import Span, joined

if TYPE_CHECKING:
    from veridic.programs.stance.grounded import GroundedStance
    from veridic.reader.reader import Reader

SIDES = ("favor", "against")
# The base model entails "about" only for a text's main subject, so the bar is low. It was set on VAST's dev rows.
_ON_TOPIC = -5.0

Window = Sequence[Span]


class Judge(ABC):
    """Reads for one target."""

    @abstractmethod
    def sides(self, window: Window) -> dict[str, float]:
        """The chance of each verdict."""

    @abstractmethod
    def carrying(self, window: Window, side: str) -> list[float]:
        """How far each sentence takes that side."""

    @abstractmethod
    def is_about(self, window: Window) -> bool: ...


def query_of(wording: Wording, window: Window, target: str) -> Query:
    """Training and reading both go through this."""
    (context, places), text = laid_out(window), wording.stance.format(target=target)
    return Query(context=context, text=text, claims=[(0, len(text))], lines=places)


class ByHeads(Judge):
    """One reading of a window gives all three. The target is its claim, and `filler` says that it is not the topic."""

    def __init__(self, reader: "Reader", target: str) -> None:
        self._reader, self._target, self._readings = reader, target, dict[tuple[Span, ...], Reading]()

    def sides(self, window: Window) -> dict[str, float]:
        self._readings[tuple(window)] = reading = self._reader(query_of(self._reader.wording, window, self._target))
        return softmax({verdict: reading.whole[verdict] for verdict in VERDICTS})

    def carrying(self, window: Window, side: str) -> list[float]:
        return self._readings[tuple(window)].claims[0].evidence

    def is_about(self, window: Window) -> bool:
        return self._readings[tuple(window)].claims[0].filler < 0


def hypothesis_of(wording: Wording, text: str, name: str, target: str) -> Query:
    """`name` is a side, or `topic`."""
    return Query(context=text, text=getattr(wording, name).format(target=target))


class ByEntailment(Judge):
    """For the base model alone, and for an adapter without heads."""

    def __init__(self, reader: "Reader", target: str) -> None:
        self._reader, self._target = reader, target

    def sides(self, window: Window) -> dict[str, float]:
        taken = fan_out(lambda side: self._entailed(joined(window), side), SIDES)
        return softmax(dict(zip(VERDICTS, [*taken, 0.0], strict=True)))

    def carrying(self, window: Window, side: str) -> list[float]:
        return fan_out(lambda sentence: self._entailed(sentence.text, side), window)

    def is_about(self, window: Window) -> bool:
        return self._entailed(joined(window), "topic") > _ON_TOPIC

    def _entailed(self, text: str, name: str) -> float:
        query = hypothesis_of(self._reader.wording, text, name, self._target)
        return self._reader(query).odds(["entailed"], "not entailed")


class ByChat(Judge):
    def __init__(self, program: "GroundedStance", target: str) -> None:
        self._stages, self._target = program, target

    def sides(self, window: Window) -> dict[str, float]:
        return scores_of(self._stages.label, text=joined(window), target=self._target)

    def carrying(self, window: Window, side: str) -> list[float]:
        claim = AS_A_SIDE[side].format(target=self._target)
        scores = fan_out(lambda sentence: scores_of(self._stages.quote, evidence=sentence.text, claim=claim), window)
        return [odds(each, "correct", "incorrect") for each in scores]

    def is_about(self, window: Window) -> bool:
        return odds(scores_of(self._stages.topic, text=joined(window), target=self._target), "yes", "no") > 0
