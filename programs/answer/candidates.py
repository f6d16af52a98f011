"""A possible answer, the sentence that it rests on, and what a chat model made of it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from veridic.text.figures import figures_in
from veridic.text.sameness import is_same_answer
from veridic.text.spans import Span, joined
from veridic.text.words import normalise, occurs, stems, words
from veridic.types import Step

LEAST = {"found": -6.0, "support": -6.0, "together": -10.0}  # The readings of no candidate at all.
_NEGATION = r"not(?! only| just)|no(?! (?:less|more|later|fewer))|non|never|without|cannot|\w+n t"


@dataclass(frozen=True)
class Candidate:
    """Each reading is a log-odds, and 0 where it was not made."""

    answer: str
    quote: Span
    found: float = 0.0  # That its window, read apart, gives this answer and not none.
    support: float = 0.0  # That its quote entails it.
    together: float = 0.0  # That the passages, read together, give it.

    def readings(self) -> dict[str, float]:
        """Bounded, since beyond these a reader's scores follow the answer's length more than its merit."""
        return {
            "found": min(max(self.found, LEAST["found"]), 10.0),
            "support": self.support,
            "together": min(max(self.together, LEAST["together"]), 6.0),
        }

    @property
    def strength(self) -> float:
        return sum(self.readings().values())

    def as_step(self) -> Step:
        found = {"answer": self.answer, "quote": self.quote.text}
        return Step.model_validate({"stage": "readings", **found, **self.readings()})


def is_rewording(first: str, second: str, question: str) -> bool:
    """Whether code can tell that two answers are one: the same words, or one within the other, its sense unchanged."""
    short, long = sorted((first, second), key=len)
    within = occurs(short, long) and figures_in(short) <= figures_in(long) and not _negates(long, short)
    return within or is_same_answer(first, second, question) or is_same_answer(second, first, question)


def _negates(long: str, short: str) -> bool:
    return bool(re.search(rf"\b(?:{_NEGATION}) (?:\w+ )?{re.escape(normalise(short))}(?!\w)", normalise(long)))


def differ_in_a_detail(first: str, second: str) -> bool:
    """Whether two answers are the same but for a number, a name or a negation, which readers of entailment overlook."""
    if _negates(first, second) or _negates(second, first):
        return True
    ours, theirs = first.split(), second.split()
    changed = [pair for pair in zip(ours, theirs, strict=False) if words(pair[0]) != words(pair[1])]
    if len(ours) != len(theirs) or len(changed) != 1:
        return False
    short, long = sorted((word.strip(".,") for word in changed[0]), key=len)
    are_names = len(ours) > 1 and short.istitle() and long.istitle() and not long.startswith(short)
    return are_names or (short.isdecimal() and long.isdecimal())


def is_about_another(rival: Candidate, best: Candidate, question: str, sentences: Sequence[Span]) -> bool:
    """Whether the rival's passage has names of its own, in place of those that the question shares with the best's."""
    ours, theirs = (joined([s for s in sentences if s.passage == each.quote.passage]) for each in (best, rival))
    asked = _names(question) & stems(ours)
    return bool(asked and not asked & stems(theirs) and _names(theirs) - stems(f"{ours} {rival.answer}"))


def _names(text: str) -> set[str]:
    return stems(" ".join(re.findall(r"(?<=[\w,] )[A-Z][\w-]+", text)))


def distinct(candidates: Iterable[Candidate], question: str, most: int) -> list[Candidate]:
    kept: list[Candidate] = []
    for candidate in candidates:
        if len(kept) < most and not any(is_rewording(candidate.answer, each.answer, question) for each in kept):
            kept.append(candidate)
    return kept


def stating(answer: str, question: str, sentences: Sequence[Span]) -> Span | None:
    """Of the sentences that hold the answer, the one that has most of the question's words."""
    asked = stems(question)
    holding = (sentence for sentence in sentences if occurs(answer, sentence.text))
    return max(holding, key=lambda sentence: len(sentence.stems & asked), default=None)


def with_lead(quote: Span, sentences: Sequence[Span]) -> list[Span]:
    """A quote and the sentence before it, which says who "she" is."""
    place = sentences.index(quote)
    return [each for each in sentences[max(0, place - 1) : place + 1] if each.passage == quote.passage]


def likeness(first: Span, second: Span) -> float:
    """The share of their words that two sentences have in common."""
    return len(first.stems & second.stems) / max(1, len(first.stems | second.stems))
