"""Sentences of an answer, with offsets that leave nothing out."""

import re
from itertools import pairwise

import pysbd

from veridic.evidence.markdown import trimmed, uncited

# pysbd takes quadratic time, so it reads a long paragraph a window at a time.
_WINDOW = 1500
_EMPHASIS = re.compile(r"[*_]")
# What pysbd would cut in two, or take for a list or for one of its own placeholders.
_OPAQUE = re.compile(r"`[^`]+`|\]\([^()\s]*\)|(?<!\w)\(?\w{1,2}\)|[\x00-\x1f∯∮ȸȹ♨☝✂⌬⎋☄☇☈☉♬♭ƪ♟♝☏ᓰᓱᓳᓴᓷᓸ]")
_ENDED = re.compile(r"""[.!?…。！？]["'”’)\]]*\s*$""")


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Spans that cover all of `text` but the blanks and citation marks between sentences."""
    text = uncited(text)
    masked = _EMPHASIS.sub(" ", _OPAQUE.sub(_mask, text))
    cuts = [0]
    at = 0
    while at < len(text):
        found = [at + start for start in _starts(masked[at : at + _WINDOW])]
        cuts += found
        at = found[-1] if found and at + _WINDOW < len(text) else at + _WINDOW
    # An opening marker belongs to the sentence that it opens.
    cuts = [
        len(text[:cut].rstrip("*_")) if re.search(r"\s[*_]+$", text[max(cut - 4, 0) : cut]) else cut for cut in cuts
    ]
    spans = [trimmed(text, start, end) for start, end in pairwise([*cuts, len(text)])]
    return [(start, end) for start, end in spans if start < end]


def _mask(found: re.Match[str]) -> str:
    if found[0].endswith(")") and not found[0].startswith(("(", "]")):
        return "x" * (len(found[0]) - 1) + ")"
    return (" " if found[0].isspace() else "x") * len(found[0])


def _starts(text: str) -> list[int]:
    """Where sentences after the first begin. pysbd can drop text, so its spans serve only as places to cut."""
    if not re.search(r"[.!?…。！？].*\w", text):
        return []
    spans = pysbd.Segmenter(language="en", char_span=True).segment(text)  # A segmenter holds state: one for each call.
    edges = {edge for span in spans for edge in (span.start, span.end) if edge < len(text)}
    return sorted(edge for edge in edges if _ENDED.search(text[:edge].rstrip()[-5:]))
