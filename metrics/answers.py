"""A short answer against its gold answers, any one of which will do."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from veridic.metrics.overlap import bulk_words
from veridic.text.words import normalise

MOST_EXTRA_WORDS = 40  # Room for a long sentence.


def references(row: Mapping[str, Any]) -> list[str]:
    """The gold answers that a reply must match. Only a row that should be answered has any."""
    given = row.get("reference") if row["label"] == "answered" else None
    listed = given if isinstance(given, list | tuple) else [given]
    return [str(item) for item in listed if item is not None and str(item).strip()]


def is_right(row: Mapping[str, Any], verdict: str | None, answer: str | None) -> bool:
    """As `is_matched`, but an answer that buries the gold one in much else, as a copy of the context does, is wrong."""
    longest = max((len(each.split()) for each in references(row)), default=None)
    is_long = longest is not None and len((answer or "").split()) > longest + MOST_EXTRA_WORDS
    return not is_long and is_matched(row, verdict, answer)


def is_matched(row: Mapping[str, Any], verdict: str | None, answer: str | None) -> bool:
    """Whether the verdict is the gold label and, where the row has a gold answer, the answer holds it."""
    if verdict != row["label"]:
        return False
    gold = references(row)
    if not gold:
        return True
    if choices := row.get("choices"):
        return is_gold_option(answer or "", gold, [str(choice) for choice in choices])
    return string_match(answer or "", gold)


def answer_scores(row: Mapping[str, Any], verdict: str | None, answer: str | None) -> tuple[float, float, float]:
    """`is_matched`, exact match and token F1. The last two are NaN for a row without a gold answer."""
    gold, given = references(row), (answer or "") * (verdict == "answered")
    closeness = (float(exact_match(given, gold)), token_f1(given, gold)) if gold else (math.nan, math.nan)
    return float(is_matched(row, verdict, answer)), *closeness


def string_match(answer: str, references: Sequence[str]) -> bool:
    """Whether a gold answer stands in `answer` as whole words."""
    padded = f" {' '.join(bulk_words(answer)) or answer.strip()} "
    return any(key and f" {key} " in padded for key in map(normalise, references))


def exact_match(answer: str, references: Sequence[str]) -> bool:
    key = " ".join(bulk_words(answer)) or answer.strip()
    return bool(key) and key in map(normalise, references)


def token_f1(answer: str, references: Sequence[str]) -> float:
    """SQuAD's F1 over words, against the gold answer that gives the highest."""
    given = Counter(bulk_words(answer) or answer.split())
    golds = [Counter(normalise(reference).split()) for reference in references]
    return max((2 * (given & gold).total() / (given.total() + gold.total()) for gold in golds if gold), default=0.0)


def is_gold_option(answer: str, references: Sequence[str], choices: Sequence[str]) -> bool:
    """Whether `answer` is the gold option, and nothing more."""
    options, gold = set(map(_spaced, choices)), set(map(_spaced, references))
    # Options can differ in case or punctuation alone (the genotypes Tt and TT), which normalising would hide.
    if _spaced(answer) in options and gold & options:
        return _spaced(answer) in gold
    return exact_match(answer, references)


def _spaced(text: str) -> str:
    return " ".join(text.split())
