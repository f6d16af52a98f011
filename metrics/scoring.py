"""How each job is scored: its verdict metrics, its trivial baselines, and what its tables show first."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from veridic.metrics import baselines, classification
from veridic.metrics.classification import Outcomes
from veridic.metrics.intervals import Indexes, Statistic, mean_of_parts

Metric = Callable[[Outcomes], Statistic | None]

HEADLINES = ("accuracy", "balanced_accuracy", "f1", "f_avg", "fault_f1", "macro_f1", "string_match", "verdict_accuracy")


@dataclass(frozen=True)
class Scoring:
    metrics: Mapping[str, Metric]
    baselines: Mapping[str, baselines.Rule]
    shown: tuple[str, ...]
    """The metrics that stand beside the headline in the first table."""
    guard: str | None = None
    """The metric that stands beside every group's score, because that score alone can be won by always abstaining."""


_COMMON: dict[str, Metric] = {
    "accuracy": classification.accuracy,
    "balanced_accuracy": classification.balanced_accuracy,
}

ANSWER = Scoring(
    metrics={
        **_COMMON,
        "verdict_accuracy": classification.verdict_accuracy,
        **{name: partial(classification.answer_score, name=name) for name in classification.ANSWER_SCORES},
        "hallucination_rate": classification.hallucination_rate,
        "abstention_recall": partial(classification.recall, label="unanswerable"),
        "false_abstention_rate": partial(classification.mistaken_for, label="answered", verdict="unanswerable"),
        "conflict_recall": partial(classification.recall, label="conflict"),
        "false_conflict_rate": partial(classification.mistaken_for, label="answered", verdict="conflict"),
    },
    baselines={
        "always abstain": baselines.always("unanswerable"),
        "always conflict": baselines.always("conflict"),
        "answer in context": baselines.answer_in_context,
        "word overlap": baselines.answer_by_overlap,
    },
    shown=(
        *("exact_match", "token_f1"),
        *("abstention_recall", "false_abstention_rate", "conflict_recall", "false_conflict_rate"),
    ),
    guard="false_abstention_rate",
)
VERIFY = Scoring(
    metrics={
        **_COMMON,
        "precision": partial(classification.precision, label="correct"),
        "recall": partial(classification.recall, label="correct"),
        "f1": partial(classification.mean_f1, labels=["correct"]),
        "fault_f1": partial(classification.mean_f1, labels=["incorrect"]),
        "span_f1": classification.span_f1,
        "no_claims_rate": partial(classification.share_of, verdict="no_claims"),
        "macro_f1": classification.mean_f1,
    },
    baselines={
        "always correct": baselines.always("correct"),
        "always incorrect": baselines.always("incorrect"),
        "answer in context": baselines.verify_in_context,
        "word overlap": baselines.verify_by_overlap,
    },
    shown=("balanced_accuracy", "span_f1", "f1", "precision", "recall"),
)
STANCE = Scoring(
    metrics={
        **_COMMON,
        "f_avg": partial(classification.mean_f1, labels=["favor", "against"]),
        "macro_f1": classification.mean_f1,
    },
    baselines={
        "always favor": baselines.always("favor"),
        "always against": baselines.always("against"),
        "always neutral": baselines.always("neutral"),
        "word overlap": baselines.stance_by_overlap,
    },
    shown=("accuracy", "macro_f1"),
)


def mean_over_groups(metric: Metric, outcomes: Outcomes, groups: Mapping[str, Indexes]) -> Statistic | None:
    """The plain mean of a metric over the groups that it applies to; None if there is none."""
    parts = [(positions, part) for positions in groups.values() if (part := metric(outcomes.take(positions)))]
    return mean_of_parts(parts, len(outcomes.gold)) if parts else None
