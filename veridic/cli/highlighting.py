"""Quotes as they stand in their passages, and findings as they stand in their answer."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from rich.text import Text

from veridic.cli.terminal import printable
from veridic.types import Evidence, Finding, Passage

_AROUND = 100  # Characters on each side of a quote.
_STYLES = {"supports": "bold green", "refutes": "bold red", "nearest": "bold yellow"}


def highlighted(evidence: Sequence[Evidence], passages: Sequence[Passage]) -> Iterator[tuple[str, Text]]:
    """Each quoted passage's name and excerpt. The marks show the quotes where there is no colour."""
    ordered = sorted(evidence, key=lambda quote: (quote.passage, quote.start, -quote.end))
    for number, quotes in groupby(ordered, key=lambda quote: quote.passage):
        text, excerpt, shown = passages[number].text, Text(), 0
        for quote in quotes:
            if quote.end > shown:
                start = max(quote.start, shown)
                excerpt.append(_between(text[shown:start], after_quote=shown > 0, before_quote=True), "dim")
                excerpt.append(f"«{_flat(text[start : quote.end])}»", _STYLES[quote.role])
                shown = quote.end
        excerpt.append(_between(text[shown:], after_quote=True, before_quote=False), "dim")
        yield passages[number].source or f"passage {number + 1}", excerpt


def marked(answer: str, findings: Sequence[Finding]) -> Text:
    """The whole answer on one line."""
    text, shown = Text(), 0
    for finding in findings:
        text.append(_flat(answer[shown : finding.start])).append(f"⟦{_flat(finding.text)}⟧", "bold underline red")
        shown = finding.end
    return text.append(_flat(answer[shown:]))


def _between(text: str, *, after_quote: bool, before_quote: bool) -> str:
    text = _flat(text)
    if len(text) <= _AROUND * (after_quote + before_quote):
        return text
    head, tail = text[:_AROUND].rpartition(" ")[0], text[-_AROUND:].partition(" ")[2]
    return f"{f'{head} ' * after_quote}…{f' {tail}' * before_quote}"


def _flat(text: str) -> str:
    return printable(re.sub(r"\s+", " ", text))
