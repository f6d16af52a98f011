"""What the reader, or a chat model in its place, finds of each sentence of an answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from veridic.reader.readings import Word
from veridic.text.lines import lines_of
from veridic.text.spans import Span
from veridic.types import Passage


@dataclass(frozen=True)
class Check:
    """Scores are log-odds. The words' places are in the answer."""

    sentence: Span
    words: Sequence[Word]
    lift: float  # How much likelier a fault is in the part that it was read in, as a whole, than in its worst word.
    is_claim: bool
    evidence: Mapping[Span, float]  # That a line of the context bears on it.
    is_quoted: bool = True  # False if the best line is only the one most like it.

    @property
    def worst(self) -> Word:
        return max(self.words, key=lambda word: word.fault)

    @property
    def ranked(self) -> list[Span]:
        return sorted(self.evidence, key=self.evidence.__getitem__, reverse=True)


class Judge(Protocol):
    """Reads for one row. Sizes are in tokens."""

    whole: int  # The most that one reading takes in.
    part: int  # The most of the answer among them.
    asked: int  # The most of the context that a question is put to.
    least_relevance: float

    def size(self, text: str) -> int: ...

    def checks(self, lines: Sequence[Span], part: Sequence[Span]) -> list[Check]:
        """One for each sentence of the part."""

    def own_answer(self, lines: Sequence[Span]) -> str | None:
        """What the lines answer to the question, read without the given answer."""

    def likely_answer(self, lines: Sequence[Span]) -> tuple[str, float] | None:
        """The same with its log-odds, if it is sure enough to be held against a refusal."""

    def relevance(self, response: str) -> float:
        """The chance that the response is about the question."""


def sentences_in(answer: str) -> list[Span]:
    """All but bare marks, such as a table's rule. Where an answer is nothing else, as "✓" is, those are it."""
    lines = lines_of([Passage(text=answer)])
    return [line for line in lines if line.text.strip("-=_*|:`~#> ")] or lines
