"""What the reader is asked, and what it finds. Scores are log-odds, and places count characters."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

Range = tuple[int, int]


class Query(BaseModel):
    """It is read as `[CLS] context [SEP] text [SEP]`."""

    context: str
    text: str
    claims: list[Range] = []  # Of the text.
    lines: list[Range] = []  # Of the context, each of which may be a claim's evidence.
    is_question: bool = False  # Whether to look for phrases that answer the text.


class Word(NamedTuple):
    """A run of characters between blanks."""

    start: int
    end: int
    fault: float
    contradiction: float  # That the context says otherwise, if it is a fault.


class Phrase(NamedTuple):
    """Of the context."""

    start: int
    end: int
    odds: float  # That it is an answer, or one part of the answer.


class ClaimReading(BaseModel):
    words: list[Word]
    filler: float  # That it claims nothing.
    evidence: list[float]  # For each line.


class Reading(BaseModel):
    """`whole` is of the text as a whole: the logits of `heads.VERDICTS`, or without heads, of `entailed` and not."""

    model_config = ConfigDict(extra="forbid")

    tokens: int
    whole: dict[str, float]
    claims: list[ClaimReading] = []
    phrases: list[Phrase] = []  # The likeliest first. None overlaps another.

    def odds(self, these: Sequence[str], other: str) -> float:
        """Of any of these verdicts against the other."""
        top = max(self.whole[name] for name in these)
        return top + math.log(sum(math.exp(self.whole[name] - top) for name in these)) - self.whole[other]
