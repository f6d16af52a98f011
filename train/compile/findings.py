"""The warnings that come with a compiled program."""

from collections import Counter
from collections.abc import Iterator, Sequence

import dspy

from veridic.compiled.stages import fit_of
from veridic.eval.comparison import Scored
from veridic.eval.layout import label
from veridic.jobs import Job
from veridic.metrics.intervals import Estimate
from veridic.programs.calibration import calibration_of
from veridic.train.compile.demos import gold_decision, verdicts_shown
from veridic.train.compile.optimizers import OPTIMIZERS
from veridic.train.compile.plan import Plan
from veridic.train.compile.rows import by_verdict


def failure_warnings(before: Scored, after: Scored, faults: Sequence[str], whose: str) -> Iterator[str]:
    """A row that got no reply counts as wrong, which says nothing of the program, and so falsifies the gain."""
    first, second = (
        [result.error for result in side.results if result.error and result.error.reply is None]
        for side in (before, after)
    )
    if lost := [error for error in first if error.kind != "overflow"]:
        count = f"{len(lost)} of {len(before.results)} rows"
        yield f"The gain is overstated: before compiling, {count} got no reply. {lost[0].message} Run it again."
    if (more := sum(e.kind == "overflow" for e in second) - sum(e.kind == "overflow" for e in first)) > 0:
        yield f"Rows kept aside that fit the window only without the demos: {more}. Give fewer --demos."
    if faults:
        yield f"Calls to the {whose} that failed while optimizing: {len(faults)}. {Counter(faults).most_common()[0][0]}"


def warnings_for(
    job: Job, plan: Plan, program: dspy.Module, after: Scored, gain: Estimate | None, refused: int
) -> Iterator[str]:
    summary = after.summary
    metric, reached = label(summary.headline), summary.metrics[summary.headline].value
    if gain is None or gain.value <= 0:
        yield f"No gain: on the {summary.n} rows kept aside, {metric} is no better than before compiling."
        if calibration_of(program) and not fit_of(program) and any(result.scores for result in after.results):
            yield "Small models lean to one verdict whatever the prompt. Try --optimizer calibrate."
    elif gain.low <= 0:
        yield f"The gain may be chance: on {summary.n} rows its interval includes zero. More rows would tell."
    constant = {
        name: each.metrics.get(summary.headline) for name, each in summary.baselines.items() if "always" in name
    }
    if rival := next((name for name, score in constant.items() if score and score.value >= reached), None):
        yield f"The compiled program does no better in {metric} than the rule '{rival}'."
    shown, labelled = verdicts_shown(program, job.decision), by_verdict(plan.rows)
    is_bare = bool(plan.sizes.validation) and not any(stage.demos for stage in program.predictors())
    if plan.demos and is_bare:
        yield "The program has no demos: it did best without those that were found."
    for verdict in job.verdicts if plan.demos and not is_bare else ():
        if verdict not in labelled:
            yield f"No demo shows the verdict {verdict}: no row has that label."
        elif verdict not in shown and not any(gold_decision(row, job.decision) for row in labelled[verdict]):
            yield f"No demo shows the verdict {verdict}: its rows need a `reference`, among their `choices` if any."
        elif verdict not in shown:
            bootstraps = OPTIMIZERS[plan.optimizer].bootstraps
            fix = "Try a stronger --teacher, or more rows" if bootstraps else "Give shorter rows"
            yield f"No demo shows the verdict {verdict}: none was found that is right and fits the window. {fix}."
    if refused:
        yield "The optimizer reached its limit of calls, and gave the best program that it had by then."
