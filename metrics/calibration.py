"""Expected calibration error: how far stated probabilities are from how often the verdict is right."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from veridic.metrics.intervals import Array, Statistic

BINS = 10


def calibration_error(probabilities: Sequence[float | None], right: NDArray[np.bool_]) -> Statistic | None:
    """The gap between mean probability and share right in each of ten equal bins, weighted by the bin's rows.

    A result without a probability between 0 and 1 is left out.
    """
    stated = np.asarray(probabilities, dtype=float)
    given = (stated >= 0) & (stated <= 1)
    if not given.any():
        return None
    columns = _lines(np.where(given, stated, 0.0), right) * given[:, None]
    best, worst = np.split(_lines(np.ones(2), np.array([True, False])), 2)
    return Statistic(columns, lambda totals: np.abs(totals[..., :-1]).sum(axis=-1) / totals[..., -1], best, worst)


def _lines(stated: Array, right: NDArray[np.bool_]) -> Array:
    """Each result's gap in its bin's column, then a 1 that counts it. A bin holds its upper edge."""
    bins = np.searchsorted(np.arange(1, BINS) / BINS, stated)
    return np.column_stack([np.eye(BINS)[bins] * (right - stated)[:, None], np.ones(len(stated))])
