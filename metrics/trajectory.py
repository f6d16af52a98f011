"""FaithThinker's two kinds of hallucination within a reasoning trace (its equations 2 and 3).

Entailment models learn from single sentences and fail on long premises. So each sentence that a step asserts is judged
against a few short texts: those that share the most words with it.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, Protocol

from veridic.metrics.overlap import content_words, sentences
from veridic.text.words import occurs

Relation = Literal["entailment", "neutral", "contradiction"]
Trace = Sequence[Sequence[str]]
"""For each step, the statements that it makes."""

NEAREST = 3
WINDOW_WORDS = 60


class Judge(Protocol):
    """An entailment model."""

    @property
    def name(self) -> str: ...

    def relate(self, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
        """What each premise says of its hypothesis; None for a pair that is too long to read whole."""


def contradicts_input(trace: Trace, passages: Sequence[str], judge: Judge) -> bool | None:
    """Whether the passages contradict some statement: one of its nearest windows does, and none of them entails it.

    None where that cannot be told: there is no statement, or none was contradicted and the judge could not read all.
    """
    found = []
    for _, relation in _relations(trace, passages, judge):
        if relation == "contradiction":
            return True
        found.append(relation)
    return None if not found or None in found else False


def support(trace: Trace, passages: Sequence[str], judge: Judge) -> dict[str, Relation | None]:
    """What the passages say of each sentence that the steps assert. One that they hold word for word is entailed."""
    claims = dict.fromkeys(claim for step in trace for claim in _claims(step))
    copied = [claim for claim in claims if any(occurs(claim, passage) for passage in passages)]
    judged = dict(_relations([[claim for claim in claims if claim not in copied]], passages, judge))
    return {claim: judged.get(claim, "entailment") for claim in claims}


def _relations(trace: Trace, passages: Sequence[str], judge: Judge) -> Iterator[tuple[str, Relation | None]]:
    windows = {window: content_words(window) for passage in passages for window in _windows(passage)}
    precedence: tuple[Relation | None, ...] = ("entailment", None, "contradiction", "neutral")
    for claim in dict.fromkeys(claim for step in trace for claim in _claims(step)):
        relations = judge.relate([(window, claim) for window in _nearest(claim, windows)])
        yield claim, min(relations, key=precedence.index, default="neutral")


def contradicts_itself(trace: Trace, judge: Judge) -> bool | None:
    """Whether a statement contradicts one of its nearest in the earlier steps. None as for `contradicts_input`."""
    earlier: dict[str, set[str]] = {}
    unread = False
    for step in trace:
        claims = _claims(step)
        relations = judge.relate([(other, claim) for claim in claims for other in _nearest(claim, earlier)])
        if "contradiction" in relations:
            return True
        unread |= None in relations
        earlier |= {claim: content_words(claim) for claim in claims}
    return None if unread or not earlier else False


def _claims(statements: Sequence[str]) -> list[str]:
    return [sentence for statement in statements for sentence in sentences(statement)]


def _windows(passage: str) -> list[str]:
    """Every sentence, and every two neighbours that are short enough. A long sentence comes in overlapping pieces."""
    pieces = []
    for sentence in sentences(passage):
        tokens = sentence.split()
        starts = range(0, max(1, len(tokens) - WINDOW_WORDS // 2), WINDOW_WORDS // 2)
        pieces += [tokens[start : start + WINDOW_WORDS] for start in starts]
    pairs = [pieces[index - 1] + pieces[index] for index in range(1, len(pieces))]
    return [" ".join(tokens) for tokens in pieces + pairs if len(tokens) <= WINDOW_WORDS]


def _nearest(claim: str, texts: dict[str, set[str]]) -> list[str]:
    """The texts that share the most words with `claim`, the shorter first.

    One that shares none is never chosen: entailment models tend to call unrelated sentences contradictions.
    """
    wanted = content_words(claim)
    shared = {text: count for text, found in texts.items() if (count := len(wanted & found))}
    return sorted(shared, key=lambda text: (-shared[text], len(text)))[:NEAREST]
