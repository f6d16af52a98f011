"""What a compile's user should know of its result."""

from collections.abc import Iterator

import dspy

from veridic.eval.comparison import Scored
from veridic.eval.layout import label
from veridic.eval.measures import TRAJECTORY_RATES
from veridic.jobs import Job
from veridic.metrics.intervals import Estimate
from veridic.train.demos import verdicts_shown
from veridic.train.plan import Plan

_COSTS = ("error_rate", "calls_per_row", "input_tokens_per_row", "output_tokens_per_row")


def kept_metrics(scored: Scored) -> dict[str, Estimate]:
    """Those that are stored and printed. Seconds are not: cached calls would falsify them."""
    metrics = scored.summary.metrics
    names = [scored.summary.headline, "accuracy", *TRAJECTORY_RATES, *_COSTS]
    return {name: metrics[name] for name in names if name in metrics}


def warnings_for(
    job: Job, plan: Plan, program: dspy.Module, after: Scored, gain: Estimate | None, refused: int
) -> Iterator[str]:
    summary = after.summary
    metric, reached = label(summary.headline), summary.metrics[summary.headline].value
    if gain is None or gain.value <= 0:
        yield f"No gain: on the {summary.n} rows kept aside, {metric} is no better than before compiling."
    elif gain.low <= 0:
        yield f"The gain may be chance: on {summary.n} rows its interval includes zero. More rows would tell."
    constant = {
        name: each.metrics.get(summary.headline) for name, each in summary.baselines.items() if "always" in name
    }
    if rival := next((name for name, score in constant.items() if score and score.value >= reached), None):
        yield f"The compiled program does no better in {metric} than the rule '{rival}'."
    shown, labelled = verdicts_shown(program, job.decision), {row.verdict for row in plan.rows}
    for verdict in job.verdicts if plan.demos else ():
        if verdict not in labelled:
            yield f"No demo shows the verdict {verdict}: no row has that label."
        elif verdict not in shown:
            fix = "Try --optimizer bootstrap" if plan.optimizer == "labeled" else "Try a --teacher, or more rows"
            yield f"No demo shows the verdict {verdict}: none was found that is right and fits the window. {fix}."
    if refused:
        yield "The optimizer reached its limit of calls, and gave the best program that it had by then."
