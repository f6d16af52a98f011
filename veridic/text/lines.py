"""Lines: sentences that also end where a line of the text does, as those of a list, a table or a form do."""

import re
from collections.abc import Iterator, Sequence

import sentencex

from veridic.text.spans import LONGEST_SENTENCE, Span, cut_at
from veridic.types import Passage

_REST_OF_WORD = re.compile(r"(?<=\S)\S*|")


def lines_of(passages: Sequence[Passage]) -> list[Span]:
    """As `sentences_of`, but a line end also ends a sentence. The reader was trained on these."""
    return [
        Span(number, row.start() + start, row.start() + start + len(text), text, passage.source)
        for number, passage in enumerate(passages)
        for row in re.finditer(r"[^\r\n]+", passage.text)
        for start, text in _sentences(row[0])
    ]


def _sentences(row: str) -> Iterator[tuple[int, str]]:
    """No cut falls inside a word, or after a list's bare number."""
    cuts = [0]
    for found in sentencex.get_sentence_boundaries("en", row)[1:]:
        rest = _REST_OF_WORD.match(row, found["start_index"], found["start_index"] + LONGEST_SENTENCE)
        if rest and any(map(str.isalpha, row[cuts[-1] : rest.end()])):
            cuts.append(rest.end())
    return cut_at(row, cuts)


def laid_out(lines: Sequence[Span]) -> tuple[str, list[tuple[int, int]]]:
    """Lines in their order as one text, and each one's place in it. Several passages are numbered, from 1."""
    text, places, numbered = "", [], len({line.passage for line in lines}) > 1
    for before, line in zip([None, *lines], lines, strict=False):
        if before is None or before.passage != line.passage:
            text += "\n" * bool(before) + f"[{line.passage + 1}] " * numbered
        elif before.end < line.start:
            text += "\n"
        places.append((len(text), len(text) + len(line.text)))
        text += line.text
    return text, places
