"""Metrics over verdicts. Each returns None where the rows give it no meaning."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from veridic.metrics.answers import answer_scores, is_right
from veridic.metrics.intervals import Array, Indexes, Statistic, rate

NO_VERDICT = "error"
ANSWER_SCORES = ("string_match", "exact_match", "token_f1")


@dataclass(frozen=True)
class Outcomes:
    """For each result: the gold label, the verdict or `NO_VERDICT`, and whether it is right, answer included."""

    gold: NDArray[np.str_]
    verdict: NDArray[np.str_]
    right: NDArray[np.bool_]
    spans: Array | None = None  # Its characters that are marked in both, in the gold, and by its findings.
    answers: Array | None = None  # Its `answer_scores`.

    @classmethod
    def of(cls, gold: Sequence[str], verdicts: Sequence[str | None], right: Sequence[bool]) -> Self:
        named = [verdict or NO_VERDICT for verdict in verdicts]
        return cls(np.array(gold, dtype=str), np.array(named, dtype=str), np.array(right, dtype=bool))

    @classmethod
    def graded(cls, rows: Sequence[Mapping[str, Any]], given: Sequence[tuple[str | None, str | None]]) -> Self:
        """From each row, with its gold, and the verdict and answer that it got."""
        pairs = list(zip(rows, given, strict=True))
        right = [is_right(row, *own) for row, own in pairs]
        plain = cls.of([row["label"] for row in rows], [verdict for verdict, _ in given], right)
        return replace(plain, answers=np.array([answer_scores(row, *own) for row, own in pairs]).reshape(-1, 3))

    def take(self, positions: Indexes) -> Self:
        return replace(self, **{name: each[positions] for name, each in vars(self).items() if each is not None})


def accuracy(outcomes: Outcomes) -> Statistic | None:
    return rate(outcomes.right)


def verdict_accuracy(outcomes: Outcomes) -> Statistic | None:
    return rate(outcomes.verdict == outcomes.gold)


def answer_score(outcomes: Outcomes, name: str) -> Statistic | None:
    return None if outcomes.answers is None else rate(outcomes.answers[:, ANSWER_SCORES.index(name)])


def hallucination_rate(outcomes: Outcomes) -> Statistic | None:
    """One minus accuracy, on the same resamples, so that the two intervals mirror each other."""
    right = accuracy(outcomes)
    if right is None:
        return None
    return replace(right, of_totals=lambda totals: 1 - right.of_totals(totals))


def precision(outcomes: Outcomes, label: str) -> Statistic | None:
    return rate(outcomes.right, among=outcomes.verdict == label)


def recall(outcomes: Outcomes, label: str) -> Statistic | None:
    return rate(outcomes.right, among=outcomes.gold == label)


def mistaken_for(outcomes: Outcomes, label: str, verdict: str) -> Statistic | None:
    """The share of the rows of gold `label` that got `verdict`."""
    return rate(outcomes.verdict == verdict, among=outcomes.gold == label)


def share_of(outcomes: Outcomes, verdict: str) -> Statistic | None:
    return rate(outcomes.verdict == verdict)


def balanced_accuracy(outcomes: Outcomes) -> Statistic | None:
    """The mean recall of the gold labels."""
    return _mean_over_labels(outcomes, None, lambda hits, gold, _: hits / gold)


def mean_f1(outcomes: Outcomes, labels: Sequence[str] | None = None) -> Statistic | None:
    """The mean F1 of `labels`, or of all. A label without a gold row is left out, for every system alike."""
    return _mean_over_labels(outcomes, labels, lambda hits, gold, given: 2 * hits / (gold + given))


def span_f1(outcomes: Outcomes) -> Statistic | None:
    """The F1 of faulty characters, counted over all rows together. The imagined rows have a typical fault's length."""
    if outcomes.spans is None or not (marked := outcomes.spans[:, 1]).any():
        return None
    size, columns = marked[marked > 0].mean(), np.column_stack([outcomes.spans, np.ones(len(marked))])
    best, worst = np.array([[size, size, size, 1]]), np.array([[0, size, size, 1]])
    return Statistic(columns, lambda totals: 2 * totals[..., 0] / (totals[..., 1] + totals[..., 2]), best, worst)


def _mean_over_labels(
    outcomes: Outcomes, labels: Sequence[str] | None, score: Callable[[Array, Array, Array], Array]
) -> Statistic | None:
    present = np.unique(outcomes.gold)
    counted = np.flatnonzero(np.isin(present, present if labels is None else labels))
    if not len(counted):
        return None
    gold = outcomes.gold[:, None] == present
    columns = np.hstack([gold & outcomes.right[:, None], gold, outcomes.verdict[:, None] == present]).astype(float)

    def of_totals(totals: Array) -> Array:
        hits, in_gold, given = (part[..., counted] for part in np.split(totals, 3, axis=-1))
        return score(hits, in_gold, given).mean(axis=-1)

    # An imagined row for each gold label: judged right, or given the other labels in equal shares.
    same = np.eye(len(present))
    others = (1 - same) / max(1, len(present) - 1)
    return Statistic(columns, of_totals, np.hstack([same, same, same]), np.hstack([0 * same, same, others]))
