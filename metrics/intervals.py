"""Bootstrap intervals and paired tests, for any metric that is a function of column totals.

The bootstrap is the Bayesian one: a resample gives every row a random positive weight, so a rare class never drops out
of it. For a bounded metric, one end of the interval allows for one more row at the metric's worst and the other for one
at its best, which keeps it open when every real row agrees. For a plain rate this is the Clopper-Pearson interval.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict
from scipy import linalg, special

Array = NDArray[np.float64]
Indexes = NDArray[np.intp]

RESAMPLES = 2000
PAIRED_RESAMPLES = 20_000  # A p-value near 0.05 needs more than an interval does.
_WEIGHTS_AT_ONCE = 2_000_000


class Estimate(BaseModel):
    """A value, its 95% interval, and the number of distinct rows that it rests on."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, extra="forbid")

    value: float
    low: float
    high: float
    n: int


@dataclass(frozen=True)
class Statistic:
    """A metric as a line of `columns` for each result, and a function from their totals (last axis) to the value.

    A result that the metric does not apply to has a line of zeros. `best` and `worst` are the lines of imagined
    results at the metric's two extremes; a metric without bounds has none.
    """

    columns: Array
    of_totals: Callable[[Array], Array]
    best: Array
    worst: Array


def mean(values: Sequence[float | None] | NDArray, *, bounded: bool = False) -> Statistic | None:
    """The mean of the values that are given (neither None nor NaN). `bounded` says that they lie between 0 and 1."""
    numbers = np.asarray(values, dtype=float)
    given = np.isfinite(numbers)
    if not given.any():
        return None
    columns = np.column_stack([np.where(given, numbers, 0.0), given])
    best, worst = (np.array([[1.0, 1.0]]), np.array([[0.0, 1.0]])) if bounded else (columns[:0], columns[:0])
    return Statistic(columns, lambda totals: totals[..., 0] / totals[..., 1], best, worst)


def rate(values: Sequence[float | None] | NDArray, among: NDArray[np.bool_] | bool = True) -> Statistic | None:
    """The mean of values between 0 and 1, over the results marked in `among`."""
    return mean(np.where(among, np.asarray(values, dtype=float), np.nan), bounded=True)


def ratio(counted: Sequence[tuple[int, int]] | NDArray) -> Statistic | None:
    """Each result has a count and a total, such as of its claims. An imagined result has the usual total."""
    columns = np.asarray(counted, dtype=float)
    if not columns.any():
        return None
    size = columns[columns[:, 1] > 0, 1].mean()
    return Statistic(columns, lambda sums: sums[..., 0] / sums[..., 1], np.array([[size, size]]), np.array([[0, size]]))


def share_of(counted: Mapping[tuple[int, int], int]) -> Estimate:
    """A `ratio`, from how many results have each count and total. A plain rate needs no resampling."""
    hits, misses, n = counted.get((1, 1), 0), counted.get((0, 1), 0), sum(counted.values())
    if hits + misses < n and (statistic := ratio(np.repeat(list(counted), list(counted.values()), axis=0))):
        return estimate(statistic, np.arange(n))
    low = special.betaincinv(hits, misses + 1, 0.025) if hits else 0.0
    return Estimate(value=hits / n, low=low, high=special.betaincinv(hits + 1, misses, 0.975) if misses else 1.0, n=n)


def mean_of_parts(parts: Sequence[tuple[Indexes, Statistic]], size: int) -> Statistic:
    """The plain mean of several statistics, each on its own positions among `size` results."""
    edges = np.cumsum([0, *(part.columns.shape[1] for _, part in parts)])
    spans = [slice(edges[index], edges[index + 1]) for index in range(len(parts))]
    columns = np.zeros((size, edges[-1]))
    for span, (positions, part) in zip(spans, parts, strict=True):
        columns[positions, span] = part.columns

    def of_totals(totals: Array) -> Array:
        return np.mean([part.of_totals(totals[..., span]) for span, (_, part) in zip(spans, parts, strict=True)], 0)

    best = linalg.block_diag(*(part.best for _, part in parts))
    worst = linalg.block_diag(*(part.worst for _, part in parts))
    return Statistic(columns, of_totals, best, worst)


def by_row(columns: NDArray, rows: Indexes) -> Array:
    """One line for each distinct number in `rows`, in rising order: the mean of that row's repeats."""
    _, positions, repeats = np.unique(rows, return_inverse=True, return_counts=True)
    return np.column_stack([np.bincount(positions, weights=column) for column in columns.T]) / repeats[:, None]


def estimate(statistic: Statistic, rows: Indexes, seed: int = 0) -> Estimate:
    """The statistic with its interval. Results that share a number in `rows` are repeats of one row."""
    lines = by_row(statistic.columns, rows)
    lines = lines[lines.any(axis=1)]
    generator = np.random.default_rng(abs(seed))
    totals = _resample(lines, RESAMPLES, generator)
    ends = [statistic.of_totals(_with_row(totals, extreme, generator)) for extreme in (statistic.best, statistic.worst)]
    return _interval(float(statistic.of_totals(lines.sum(axis=0))), np.array(ends), len(lines))


def paired_difference(
    first: Statistic, first_rows: Indexes, second: Statistic, second_rows: Indexes, seed: int = 0
) -> tuple[Estimate, float]:
    """`first` minus `second` on the same rows, and the two-sided p-value of no difference.

    Each side wins one imagined row. For accuracy, the p-value is then that of McNemar's mid-p test.
    """
    lines = np.hstack([by_row(first.columns, first_rows), by_row(second.columns, second_rows)])
    width = first.columns.shape[1]

    def gap(totals: Array) -> Array:
        return first.of_totals(totals[..., :width]) - second.of_totals(totals[..., width:])

    generator = np.random.default_rng(abs(seed))
    totals = _resample(lines, PAIRED_RESAMPLES, generator)
    for win in ([first.best, second.worst], [first.worst, second.best]):
        totals = _with_row(totals, np.hstack(win), generator)
    gaps = gap(totals)
    tail = int(min((gaps <= 0).sum(), (gaps >= 0).sum()))
    p_value = min(1.0, 2 * (tail + 1) / (len(gaps) + 1))
    return _interval(float(gap(lines.sum(axis=0))), gaps, int(lines.any(axis=1).sum())), p_value


def paired_t_test(first: Array, second: Array) -> tuple[float, float] | None:
    """Student's t and its two-sided p-value; None where every pair differs by the same amount, which leaves no t."""
    if np.allclose(first - second, first[0] - second[0]):
        return None
    from scipy.stats import ttest_rel  # Seconds to import, and a run of one system never needs it.

    test = ttest_rel(first, second)
    return float(test.statistic), float(test.pvalue)


def _resample(lines: Array, resamples: int, generator: np.random.Generator) -> Array:
    """The column totals of each resample."""
    # The weights of k equal lines add up to one Gamma(k) draw, so verdict metrics cost the same at any n.
    packed = np.ascontiguousarray(lines).view(f"V{lines.itemsize * lines.shape[1]}").ravel()
    _, firsts, counts = np.unique(packed, return_index=True, return_counts=True)
    step = max(1, _WEIGHTS_AT_ONCE // len(counts))
    sizes = [min(step, resamples - done) for done in range(0, resamples, step)]
    return np.vstack([generator.standard_gamma(counts, (size, len(counts))) @ lines[firsts] for size in sizes])


def _with_row(totals: Array, lines: Array, generator: np.random.Generator) -> Array:
    """Each resample's totals with one imagined row, shared evenly among `lines`."""
    return totals + generator.standard_gamma(1 / max(1, len(lines)), (len(totals), len(lines))) @ lines


def _interval(value: float, resampled: Array, n: int) -> Estimate:
    """The span of the middle 95% of each set of resamples (last axis), stretched to hold `value` if need be."""
    ends = np.quantile(resampled, [0.025, 0.975], axis=-1).round(12)
    return Estimate(value=value, low=min(ends.min(), value), high=max(ends.max(), value), n=n)
