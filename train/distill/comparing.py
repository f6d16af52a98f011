"""Scoring the base model, the student and the teacher on rows kept aside."""

from collections.abc import Sequence

from veridic.eval.benchmarks.base import Row
from veridic.eval.comparison import Scored, compare
from veridic.eval.measures import TRAJECTORY_RATES
from veridic.eval.summary import summarise
from veridic.jobs import Job
from veridic.metrics.intervals import Estimate
from veridic.train.distill.teachers import is_confident
from veridic.types import Result

GAIN, UNSUPPORTED = "gain", "unsupported_statements"
_COSTS = ("error_rate", "calls_per_row", "input_tokens_per_row", "output_tokens_per_row")
_MOSTLY_FRESH = 0.1  # The share of cached calls up to which seconds still tell the cost.


def kept_metrics(scored: Scored) -> dict[str, Estimate]:
    """Those that are stored and printed. Seconds are not: cached calls would falsify them."""
    metrics = scored.summary.metrics
    names = [scored.summary.headline, "accuracy", "calibration_error", *TRAJECTORY_RATES, UNSUPPORTED, *_COSTS]
    return {name: metrics[name] for name in names if name in metrics}


def labelled_by(teacher: Sequence[Result], least: float) -> list[Row]:
    """Rows without labels take the teacher's confident verdicts."""
    sure = (each for each in teacher if each.verdict and is_confident(each, least))
    return [each.input | {"label": each.verdict, "reference": each.answer} for each in sure]


def scores_of(runs: dict[str, list[Result]], job: Job, seed: int) -> dict[str, dict[str, Estimate]]:
    """Each system's figures, the headline first, and the student's paired gain in that over the base."""
    scored = {
        name: Scored("rows kept aside", name, summarise(results, job=job.name, metric=job.metric, seed=seed), results)
        for name, results in runs.items()
    }
    scores = {name: kept_metrics(each) | _costs(each) for name, each in scored.items()}
    gain = compare([scored["student"], scored["base"]], seed)[0]
    return scores | ({GAIN: {gain.metric: gain.difference}} if gain.difference else {})


def _costs(scored: Scored) -> dict[str, Estimate]:
    cached, calls = (sum(getattr(each.usage, name) for each in scored.results) for name in ("cached", "calls"))
    names = ["format_ratio", *["seconds_per_row"] * (cached <= _MOSTLY_FRESH * calls)]
    return {name: scored.summary.metrics[name] for name in names if name in scored.summary.metrics}
