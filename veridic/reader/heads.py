"""The reader's three heads, and what their outputs say of words, claims and lines."""

import re

import torch
from torch import Tensor, nn

from veridic.reader.encoder import TAPS
from veridic.reader.readings import ClaimReading, Query, Range, Word
from veridic.reader.tokens import CONTEXT, TEXT, Tokens

VERDICTS = (
    *("supported", "unsupported", "contradicted"),
    *("answered", "unanswerable", "conflict"),
    *("favor", "against", "neutral"),
)
FAULT, CONTRADICTION, FILLER, START, END = range(5)  # A token's outputs.
_POINTER, _POINTER_OFFSET = 64, -2.0
_PHRASE_TOKENS = 40
_NEVER = -30.0  # For a stretch without a token, as of control characters alone.


class Heads(nn.Module):
    """A claim's mean query vector in `pointer` meets each context token's key vector: that token is its evidence."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.pair = nn.Linear(width, len(VERDICTS))
        self.token = nn.Linear(len(TAPS) * width, END + 1)
        self.pointer = nn.Linear(len(TAPS) * width, 2 * _POINTER)

    def forward(self, pooled: Tensor, taps: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        states = torch.cat(taps, -1)
        return self.pair(pooled), self.token(states), self.pointer(states)


def claims_read(query: Query, tokens: Tokens, outputs: Tensor, pointers: Tensor) -> list[ClaimReading]:
    claims, lines = shares(tokens.within(TEXT, query.claims)), shares(tokens.within(CONTEXT, query.lines))
    evidence = pointed(claims, pointers) @ lines.T
    evidence[:, ~lines.any(1)] = _NEVER
    fillers = torch.where(claims.any(1), claims @ outputs[:, FILLER], -_NEVER)
    return [
        ClaimReading(words=_words(query.text, claim, tokens, outputs), filler=filler, evidence=scores)
        for claim, filler, scores in zip(query.claims, fillers.tolist(), evidence.tolist(), strict=True)
    ]


def pointed(claims: Tensor, pointers: Tensor) -> Tensor:
    """For each claim, given as `shares` of the tokens, the log-odds that each token is its evidence."""
    asking, keys = pointers.split(_POINTER, 1)
    evidence: Tensor = (claims @ asking) @ keys.T / _POINTER**0.5 + _POINTER_OFFSET
    return evidence


def shares(members: Tensor) -> Tensor:
    return members / members.sum(1, keepdim=True).clamp(min=1)


def _words(text: str, claim: Range, tokens: Tokens, outputs: Tensor) -> list[Word]:
    """A word is as faulty as its worst token."""
    places = [word.span() for word in re.compile(r"\S+").finditer(text, *claim)]
    faults, worst = torch.where(tokens.within(TEXT, places), outputs[:, FAULT], _NEVER).max(1)
    scores = zip(faults.tolist(), outputs[worst, CONTRADICTION].tolist(), strict=True)
    return [Word(*place, *score) for place, score in zip(places, scores, strict=True)]


def likeliest_phrase(tokens: Tokens, outputs: Tensor) -> Range | None:
    inside = tokens.sides == CONTEXT
    allowed = (inside[:, None] & inside).triu().tril(_PHRASE_TOKENS)
    best = (outputs[:, START, None] + outputs[:, END]).masked_fill(~allowed, -torch.inf).argmax()
    first, last = divmod(int(best), len(tokens))
    return (int(tokens.offsets[first, 0]), int(tokens.offsets[last, 1])) if inside.any() else None
