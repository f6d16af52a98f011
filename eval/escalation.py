"""Accuracy against the share of rows escalated. One run gives it, since each result keeps the reader's opinion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from veridic.batch.escalation import first_opinion
from veridic.eval.grading import outcomes_of, row_keys
from veridic.metrics.intervals import Estimate, estimate, rate
from veridic.types import Result

_POINTS = 10


class Point(NamedTuple):
    """What a run with `--escalate under` would have given."""

    under: float
    share: float
    accuracy: Estimate


def curve_of(results: Sequence[Result]) -> list[Point]:
    """From no row escalated, up to those that this run escalated. Empty if it ran without `--escalate`."""
    if not any(result.decided_by for result in results):
        return []
    firsts = [first_opinion(result) for result in results]
    alone = [
        each.model_copy(update={"verdict": own.verdict, "answer": own.answer})
        for each, own in zip(results, firsts, strict=True)
    ]
    before, after = outcomes_of(alone).right, outcomes_of(results).right
    went = np.array([result.decided_by == "chat" for result in results])
    confidence = np.array([first.confidence or 0.0 for first in firsts])
    _, rows = np.unique([repr(key) for key in row_keys(results)], return_inverse=True)
    bars = np.quantile(confidence[went], np.linspace(0, 1, _POINTS + 1)[1:], method="lower") if went.any() else []
    most = confidence[~went & (confidence > 0)].min(initial=1.0)  # No chat model saw the rows above it.
    points = []
    for under in sorted({0.0, *(min(most, (np.floor(100 * bar) + 1) / 100) for bar in bars)}):
        escalated = went & (confidence < under)
        accuracy = rate(np.where(escalated, after, before).tolist())
        assert accuracy is not None
        points.append(Point(float(under), float(escalated.mean()), estimate(accuracy, rows)))
    return points
