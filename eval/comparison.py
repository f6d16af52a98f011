"""Paired tests between the systems that ran one benchmark."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from pydantic import BaseModel

from veridic.eval.grading import RowKey, groups_of, outcomes_of, row_keys
from veridic.eval.summary import Summary
from veridic.jobs import JOBS
from veridic.metrics.classification import Outcomes
from veridic.metrics.intervals import Estimate, Indexes, Statistic, by_row, paired_difference, paired_t_test
from veridic.metrics.scoring import mean_over_groups
from veridic.types import Result


@dataclass(frozen=True)
class Scored:
    """One system's run of one benchmark."""

    benchmark: str
    system: str
    summary: Summary
    results: Sequence[Result]


class Comparison(BaseModel):
    """`first` minus `second` in `metric`, on the `n` rows that both ran.

    `difference` and `p_value` come from the paired bootstrap, and are None where those rows leave the metric
    undefined. The t-test is over each row's correctness, and is None where all rows differ by the same amount.
    """

    benchmark: str
    first: str
    second: str
    metric: str
    n: int
    difference: Estimate | None = None
    p_value: float | None = None
    t_statistic: float | None = None
    t_p_value: float | None = None


def compare(systems: Sequence[Scored], seed: int = 0) -> list[Comparison]:
    """Every pair of systems on one benchmark, in the order given, by the headline of the pair's first."""
    keyed = [(system, row_keys(system.results)) for system in systems]
    return [
        _compare(first, first_keys, second, second_keys, seed)
        for (first, first_keys), (second, second_keys) in combinations(keyed, 2)
        if first.benchmark == second.benchmark
    ]


def _compare(
    first: Scored, first_keys: list[RowKey], second: Scored, second_keys: list[RowKey], seed: int
) -> Comparison:
    summary = first.summary
    numbers = {key: number for number, key in enumerate(sorted(set(first_keys) & set(second_keys)))}
    comparison = Comparison(
        benchmark=first.benchmark, first=first.system, second=second.system, metric=summary.headline, n=len(numbers)
    )
    if not numbers:
        return comparison
    ours, our_rows = _common(first.results, first_keys, numbers)
    theirs, their_rows = _common(second.results, second_keys, numbers)
    our_outcomes, their_outcomes = outcomes_of(ours), outcomes_of(theirs)
    if test := paired_t_test(
        by_row(our_outcomes.right[:, None], our_rows).ravel(), by_row(their_outcomes.right[:, None], their_rows).ravel()
    ):
        comparison.t_statistic, comparison.t_p_value = test

    # Both sides take the first's groups: two runs may have grouped the same rows differently.
    members = {value: our_rows[at] for value, at in groups_of(ours).get(summary.mean_over or "", {}).items()}
    our_statistic = _headline(summary, our_outcomes, our_rows, members)
    their_statistic = _headline(summary, their_outcomes, their_rows, members)
    if our_statistic and their_statistic:
        comparison.difference, comparison.p_value = paired_difference(
            our_statistic, our_rows, their_statistic, their_rows, seed
        )
    return comparison


def _common(results: Sequence[Result], keys: list[RowKey], numbers: dict[RowKey, int]) -> tuple[list[Result], Indexes]:
    """The results whose rows are in `numbers`, and each one's row number."""
    kept = [position for position, key in enumerate(keys) if key in numbers]
    return [results[position] for position in kept], np.array([numbers[keys[position]] for position in kept])


def _headline(summary: Summary, outcomes: Outcomes, rows: Indexes, members: dict[str, Indexes]) -> Statistic | None:
    """The summary's headline on these outcomes. `members` holds the row numbers of each group that it averages."""
    metric = JOBS[summary.job].scoring.metrics[summary.metric]
    if not summary.mean_over:
        return metric(outcomes)
    groups = {value: np.flatnonzero(np.isin(rows, numbers)) for value, numbers in members.items()}
    return mean_over_groups(metric, outcomes, groups)
