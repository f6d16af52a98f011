"""Documents cut into passages that fit the embedder's window, and a few of which fit a prompt."""

import re
from collections.abc import Iterator, Sequence

from semantic_text_splitter import TextSplitter

from veridic.retrieval.embedder import count_tokens
from veridic.types import Passage

TOKENS = 128
FRAGMENT_TOKENS = 16
CHARACTERS_A_TOKEN = 8
# Part of every index's fingerprint. Raise the first number when the rules below change.
SETTINGS = (1, TOKENS, FRAGMENT_TOKENS, CHARACTERS_A_TOKEN)

_WRAPPED_LINE_END = re.compile(r"(?<=[\w,;])\r?\n(?=\w)(?!\d+[.)] )")  # Not the start of a numbered item.


def split(documents: Sequence[Passage]) -> list[Passage]:
    """Verbatim pieces of the documents, in order. Only white space and repeats within a source are left out."""
    pieces = (Passage(text=text, source=document.source) for document in documents for text in _pieces(document.text))
    return list(dict.fromkeys(pieces))


def _pieces(text: str) -> Iterator[str]:
    # The splitter would sooner cut at a line end than at a full stop, so it sees wrapped lines joined, at equal length.
    unwrapped = _WRAPPED_LINE_END.sub(lambda match: " " * len(match[0]), text)
    spans: list[tuple[int, int]] = []
    for start, chunk in TextSplitter.from_callback(_size, TOKENS).chunk_indices(unwrapped):
        end = start + len(chunk)
        # A heading left alone would match its topic best and say nothing about it: it joins what follows.
        if spans and _size(text[slice(*spans[-1])]) < FRAGMENT_TOKENS:
            start = spans.pop()[0]
        spans.append((start, end))
    return (text[start:end] for start, end in spans)


def _size(text: str) -> int:
    """Tokens, but bounded below by length: the embedder counts an unknown word of any length as one token."""
    floor = len(text) // CHARACTERS_A_TOKEN
    return floor if floor > TOKENS else max(floor, count_tokens(text))
