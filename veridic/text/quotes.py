"""Finding a model's quote in its source. What is not found there is not evidence."""

import re
from collections.abc import Sequence
from typing import Literal

from veridic.types import Evidence, Passage

_QUOTED = re.compile(r'"([^"]+)"|“([^”]+)”')
_WORD = re.compile(r"\w+(?:[.,]\d+)*")
_ELLIPSIS = re.compile(r"\.{3}|…")
_FEWEST_WORDS = 3


def locate(quote: str, passages: Sequence[Passage], role: Literal["supports", "refutes"]) -> Evidence | None:
    """The first place where `quote` stands word for word. Case, spacing and the marks between words may differ."""
    words = _WORD.findall(quote)
    if len(words) < _FEWEST_WORDS:
        return None
    pattern = re.compile(r"(?<!\w)(?<!\d[.,])" + r"\W+".join(map(re.escape, words)) + r"(?!\w|[.,]\d)", re.IGNORECASE)
    for number, passage in enumerate(passages):
        if found := pattern.search(passage.text):
            start, end = found.span()
            return Evidence(passage=number, start=start, end=end, quote=found[0], role=role, source=passage.source)
    return None


def is_invented(quote: str, passages: Sequence[Passage]) -> bool:
    """Whether some stretch of `quote`, between its ellipses, is long enough to be a quote and stands in no passage."""
    stretches = [part for part in _ELLIPSIS.split(quote) if len(_WORD.findall(part)) >= _FEWEST_WORDS]
    return any(locate(stretch, passages, "supports") is None for stretch in stretches)


def marked_quotes(text: str) -> list[str]:
    return [straight or curly for straight, curly in _QUOTED.findall(text)]


def quotes_in(text: str) -> list[str]:
    """What `text` puts in quotation marks; without any, all of it. An ellipsis parts a quote in two."""
    return [part for quote in marked_quotes(text) or [text] for part in _ELLIPSIS.split(quote)]
