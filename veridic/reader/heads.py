"""The reader's three heads, and what their outputs say of words, claims and lines."""

import re

import torch
from torch import Tensor, nn

from veridic.reader.encoder import TAPS
from veridic.reader.readings import ClaimReading, Phrase, Query, Range, Word
from veridic.reader.tokens import CONTEXT, TEXT, Tokens

VERDICTS = (
    *("supported", "unsupported", "contradicted"),
    *("answered", "unanswerable", "conflict"),
    *("favor", "against", "neutral"),
)
FAULT, CONTRADICTION, FILLER, START, END = range(5)  # A token's outputs.
_POINTER, _POINTER_OFFSET = 64, -2.0
_PHRASE_TOKENS, _MOST_PHRASES = 40, 12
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
    asking, keys = pointers.split(_POINTER, -1)
    evidence: Tensor = (claims @ asking) @ keys.mT / _POINTER**0.5 + _POINTER_OFFSET
    return evidence


def shares(members: Tensor) -> Tensor:
    return members / members.sum(-1, keepdim=True).clamp(min=1)


def _words(text: str, claim: Range, tokens: Tokens, outputs: Tensor) -> list[Word]:
    """A word is as faulty as its worst token."""
    places = [word.span() for word in re.compile(r"\S+").finditer(text, *claim)]
    faults, worst = torch.where(tokens.within(TEXT, places), outputs[:, FAULT], _NEVER).max(1)
    scores = zip(faults.tolist(), outputs[worst, CONTRADICTION].tolist(), strict=True)
    return [Word(*place, *score) for place, score in zip(places, scores, strict=True)]


def likeliest_phrases(tokens: Tokens, outputs: Tensor) -> list[Phrase]:
    """A likely start or end within a phrase counts against it, so that none runs from one answer to the next."""
    inside = tokens.sides == CONTEXT
    (starts, ends), offsets = outputs[inside, START : END + 1].T, tokens.offsets[inside]
    first = torch.arange(len(starts))[:, None]
    last = (first + torch.arange(_PHRASE_TOKENS)).clamp(max=len(starts) - 1)
    begun, ended = starts.relu().cumsum(0), ends.relu().cumsum(0) - ends.relu()
    scores = (starts[first] + ends[last]) / 2 - (begun[last] - begun[first]) - (ended[last] - ended[first])
    found: list[Phrase] = []
    while len(found) < _MOST_PHRASES and scores.isfinite().any():
        start, width = divmod(int(scores.argmax()), _PHRASE_TOKENS)
        end = int(last[start, width])
        found.append(Phrase(int(offsets[start, 0]), int(offsets[end, 1]), float(scores[start, width])))
        scores = scores.masked_fill((first <= end) & (last >= start), -torch.inf)
    return found
