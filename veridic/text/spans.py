"""A context as stretches of its passages: sentences to quote, and windows that a reader can take in."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import sentencex
from semantic_text_splitter import TextSplitter

from veridic.text.words import stems
from veridic.types import Evidence, Passage, Role

LONGEST_SENTENCE = 500  # Characters. Tables, logs and JSON have no full stops.
_COVERED = 0.25  # The share of its weight that a word keeps once a chosen sentence has it.
_NEXT_HOP = 0.3  # The share of its weight that a word gets if only a chosen sentence, and not the query, has it.
_NEIGHBOUR = 0.15  # The share of a chosen sentence's score that the sentences beside it get.


@dataclass(frozen=True, order=True)
class Span:
    passage: int
    start: int
    end: int
    text: str
    source: str | None = None

    @cached_property
    def stems(self) -> set[str]:
        return stems(self.text)

    def as_evidence(self, role: Role) -> Evidence:
        place = {"passage": self.passage, "start": self.start, "end": self.end, "source": self.source}
        return Evidence.model_validate({**place, "quote": self.text, "role": role})


def sentences_of(passages: Sequence[Passage]) -> list[Span]:
    """The passages' sentences, which may run across line ends. Together they hold all but the white space."""
    return [
        Span(number, start, start + len(text), text, passage.source)
        for number, passage in enumerate(passages)
        for start, text in _sentences(passage.text)
    ]


def _sentences(text: str) -> Iterator[tuple[int, str]]:
    cuts = {found["start_index"] for found in sentencex.get_sentence_boundaries("en", text)}
    return cut_at(text, cuts)


def cut_at(text: str, cuts: Iterable[int]) -> Iterator[tuple[int, str]]:
    """The offset and text of each stripped piece. One longer than `LONGEST_SENTENCE` is split further."""
    for start, end in pairwise(sorted({0, *cuts, len(text)})):
        for offset, piece in TextSplitter(LONGEST_SENTENCE).chunk_indices(text[start:end]):
            yield start + offset, piece


def joined(spans: Sequence[Span]) -> str:
    """In the context's order, with a line for each passage."""
    ordered = sorted(spans)
    gaps = ["", *(" " if first.passage == second.passage else "\n" for first, second in pairwise(ordered))]
    return "".join(gap + span.text for gap, span in zip(gaps, ordered, strict=False))


def _spaced(text: str) -> int:
    return len(text) + 1


def windows_of(sentences: Sequence[Span], room: int, size: Callable[[str], int] = _spaced) -> list[list[Span]]:
    """The sentences in consecutive groups, each with a `size` of at most `room`. The default size is in characters.

    A window overlaps the one before it by a sentence, if that fits.
    """
    windows: list[list[Span]] = [[]]
    taken = last = 0
    for sentence in sentences:
        if taken + (own := size(sentence.text)) > room + 1 and windows[-1]:
            windows.append(windows[-1][-1:] if last + own <= room + 1 else [])
            taken = last * len(windows[-1])
        windows[-1].append(sentence)
        taken, last = taken + own, own
    return windows


def covering(text: str, sentences: Sequence[Span], room: int, *, hops: bool = False) -> list[Span]:
    """The sentences that best cover the words of `text`, the best first, within `room` characters.

    A rare word counts for more, and a word that is covered already for less. With `hops`, the rare words of a chosen
    sentence are looked for too, since they are how one fact leads to the next.
    """
    spread = Counter(stem for sentence in sentences for stem in sentence.stems)
    rarity = {stem: math.log(1 + len(sentences) / count) for stem, count in spread.items()}
    wanted = {stem: rarity[stem] for stem in stems(text) if stem in rarity}
    left, near = dict(enumerate(sentences)), dict.fromkeys(range(len(sentences)), 0.0)

    def score(number: int) -> float:
        return near[number] + math.fsum(wanted.get(stem, 0.0) for stem in left[number].stems)

    chosen: list[Span] = []
    while left := {number: span for number, span in left.items() if len(span.text) <= room}:
        best = max(left, key=score)
        gain, span = score(best), left.pop(best)
        chosen.append(span)
        room -= len(span.text) + 1
        for stem in span.stems:
            wanted[stem] = wanted[stem] * _COVERED if stem in wanted else rarity[stem] * _NEXT_HOP * hops
        for neighbour in (best - 1, best + 1):  # A neighbour may say whom a pronoun stands for.
            if neighbour in left and left[neighbour].passage == span.passage:
                near[neighbour] = max(near[neighbour], gain * _NEIGHBOUR)
    return chosen


def bearing_on(text: str, ranked: Sequence[Span], fewest: int = 2) -> list[Span]:
    """The sentences worth quoting for `text`: the first, and any that adds at least `fewest` of its words."""
    quotes, left = list(ranked[:1]), stems(text) - ranked[0].stems
    for span in ranked[1:]:
        if len(quotes) < 3 and len(left & span.stems) >= fewest:
            quotes.append(span)
            left -= span.stems
    return quotes
