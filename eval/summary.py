"""One system's scores on one benchmark: what summary.json holds, and how it comes from stored results."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, model_validator

from veridic.errors import UsageError
from veridic.eval.grading import Groups, groups_of, outcomes_of, row_keys
from veridic.eval.measures import MEASURES, TRAJECTORY_RATES, trajectory_rates
from veridic.jobs import JOBS, job_named
from veridic.metrics import baselines
from veridic.metrics.answers import references
from veridic.metrics.classification import NO_VERDICT, Outcomes
from veridic.metrics.intervals import Estimate, Indexes, Statistic, estimate
from veridic.metrics.scoring import HEADLINES, Scoring, mean_over_groups
from veridic.metrics.trajectory import Judge
from veridic.types import Result
from veridic.versioned import read_versioned

FORMAT_VERSION = 1
MAX_GROUP_VALUES = 50


class Scores(BaseModel):
    """Metrics by name: over all rows, and for each value of each dimension. One that does not apply is absent."""

    metrics: dict[str, Estimate]
    groups: dict[str, dict[str, dict[str, Estimate]]]


class Summary(Scores):
    """docs/metrics.md describes each field."""

    format_version: int = FORMAT_VERSION
    job: str
    n: int
    rows_hash: str
    headline: str
    metric: str
    mean_over: str | None
    confusion: dict[str, dict[str, int]]
    wrong_answers: int
    errors: dict[str, int]
    baselines: dict[str, Scores]
    notes: list[str]
    run: dict[str, Any] = {}

    @model_validator(mode="after")
    def _can_be_ranked(self) -> Self:
        if (
            self.job not in JOBS
            or self.metric not in JOBS[self.job].scoring.metrics
            or self.headline not in self.metrics
        ):
            raise ValueError("its job, metric and headline do not fit together")
        return self

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The summary stored at `path`. Raises a `UsageError` if it is missing, damaged or of a newer format."""
        return read_versioned(cls, Path(path), path, "Veridic summary", "`veridic eval`")


def metric_names(job: str) -> list[str]:
    """Every name that the `metrics` of this job's summary can hold."""
    scoring = job_named(job).scoring
    means = [f"mean_{name}" for name in HEADLINES if name in scoring.metrics]
    return [*scoring.metrics, *means, *MEASURES, *TRAJECTORY_RATES]


def summarise(
    results: Sequence[Result],
    *,
    job: str,
    metric: str,
    mean_over: str | None = None,
    judge: Judge | None = None,
    seed: int = 0,
) -> Summary:
    """Score results whose `input` holds the gold.

    The headline is `metric`, or with `mean_over` its mean over that dimension's values, named `mean_<metric>`. Where
    the rows leave that undefined, it falls back to the plain metric and then to accuracy, with a note. Without a
    `judge` there are no trajectory rates.
    """
    scoring = job_named(job).scoring
    headlines = [name for name in HEADLINES if name in scoring.metrics]
    if metric not in headlines:
        raise UsageError(f"{job} cannot be ranked by {metric!r}. Choose from: {', '.join(headlines)}.")
    if not results:
        raise UsageError("There are no labelled rows to score.")

    keys = row_keys(results)
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    rows = np.array([numbers[key] for key in keys])
    outcomes, groups, notes = outcomes_of(results), groups_of(results), []
    for dimension in [name for name, values in groups.items() if len(values) > MAX_GROUP_VALUES and name != mean_over]:
        notes.append(f"There is no table by {dimension}: it has more than {MAX_GROUP_VALUES} values.")
        del groups[dimension]
    if metric == "accuracy" and _without_reference(results) == np.sum(outcomes.gold == "answered") > 0:
        metric = "verdict_accuracy"
    if scoring.metrics[metric](outcomes) is None:
        notes.append(f"These rows have no gold label that {metric} counts, so the headline is accuracy.")
        metric = "accuracy"
    if mean_over and not mean_over_groups(scoring.metrics[metric], outcomes, groups.get(mean_over, {})):
        notes.append(f"These rows give no {metric} by {mean_over}, so the headline is over all rows.")
        mean_over = None

    scorer = _Scorer(scoring, metric, mean_over, seed)
    scores = scorer.score(outcomes, rows, groups)
    measured = {name: measure(results) for name, measure in MEASURES.items()}
    if judge:
        rates, remarks = trajectory_rates(results, rows, job_named(job).decision.evidence, judge, seed)
        measured |= rates
        notes += remarks
    return Summary(
        job=job,
        n=len(numbers),
        rows_hash=hashlib.sha256(repr(list(numbers)).encode()).hexdigest(),
        headline=f"mean_{metric}" if mean_over else metric,
        metric=metric,
        mean_over=mean_over,
        metrics=scores.metrics | scorer.estimates(measured, rows),
        groups=scores.groups,
        confusion=_confusion(outcomes, JOBS[job].verdicts),
        wrong_answers=int(((outcomes.verdict == outcomes.gold) & ~outcomes.right).sum()),
        errors=dict(Counter(result.error.kind for result in results if result.error).most_common()),
        baselines=_baselines(results, rows, groups, scorer),
        notes=[*notes, *_caveats(results, len(numbers), scoring, scores)],
    )


@dataclass(frozen=True)
class _Scorer:
    """Scores verdicts: a system's and a baseline's alike."""

    scoring: Scoring
    metric: str
    mean_over: str | None
    seed: int

    def score(self, outcomes: Outcomes, rows: Indexes, groups: Groups) -> Scores:
        overall = self._statistics(outcomes)
        if self.mean_over:
            parts = groups.get(self.mean_over, {})
            overall[f"mean_{self.metric}"] = mean_over_groups(self.scoring.metrics[self.metric], outcomes, parts)
        by_group = {
            dimension: {
                value: self.estimates(self._statistics(outcomes.take(positions)), rows[positions])
                for value, positions in values.items()
            }
            for dimension, values in groups.items()
        }
        return Scores(metrics=self.estimates(overall, rows), groups=by_group)

    def estimates(self, statistics: Mapping[str, Statistic | None], rows: Indexes) -> dict[str, Estimate]:
        return {name: estimate(statistic, rows, self.seed) for name, statistic in statistics.items() if statistic}

    def _statistics(self, outcomes: Outcomes) -> dict[str, Statistic | None]:
        return {name: metric(outcomes) for name, metric in self.scoring.metrics.items()}


def _baselines(results: Sequence[Result], rows: Indexes, groups: Groups, scorer: _Scorer) -> dict[str, Scores]:
    inputs = [result.input | {"target": result.target} if result.target else result.input for result in results]
    scores = {
        name: scorer.score(baselines.apply(rule, inputs), rows, groups)
        for name, rule in scorer.scoring.baselines.items()
    }
    for name, verdicts in baselines.peer_verdicts(inputs).items():
        covered = [results[position].model_copy(update={"verdict": verdict}) for position, verdict in verdicts.items()]
        own_groups = {dimension: values for dimension, values in groups_of(covered).items() if dimension in groups}
        scores[f"peer: {name}"] = scorer.score(outcomes_of(covered), rows[list(verdicts)], own_groups)
    return scores


def _confusion(outcomes: Outcomes, verdicts: Sequence[str]) -> dict[str, dict[str, int]]:
    gold, given = outcomes.gold.tolist(), outcomes.verdict.tolist()
    counts = Counter(zip(gold, given, strict=True))
    labels = [*verdicts, *sorted({*gold, *given} - {*verdicts, NO_VERDICT}), NO_VERDICT]
    return {label: {verdict: counts[label, verdict] for verdict in labels} for label in labels if label in gold}


def _without_reference(results: Sequence[Result]) -> int:
    return sum(result.input["label"] == "answered" and not references(result.input) for result in results)


def _caveats(results: Sequence[Result], n: int, scoring: Scoring, scores: Scores) -> Iterator[str]:
    """What could mislead a reader of these scores."""
    if len(results) > n:
        yield f"{len(results):,} results repeat {n:,} rows. Scores average a row's repeats; counts are of results."
    if scoring.guard and scoring.guard not in scores.metrics:
        yield "No row is answerable, so false abstentions go unseen: read this score beside one on answerable rows."
    if bare := _without_reference(results):
        yield f"Answerable rows without a reference, on which any answer counts as right: {bare:,}."
    if any(result.entropy and not result.entropy.exact for result in results):
        yield "Group entropy is approximate: it comes from a server's top tokens, not the whole vocabulary."
    if cached := sum(result.usage.cached for result in results):
        calls = sum(result.usage.calls for result in results)
        yield f"{cached:,} of {calls:,} calls were cached or repeated another. Seconds a row leave them out."
