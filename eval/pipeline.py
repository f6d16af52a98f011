"""Running a plan's trials, or comparing stored runs, and writing the report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from veridic.batch.assembly import engine_of
from veridic.batch.escalation import sides_of
from veridic.batch.reporter import Reporter
from veridic.batch.results import to_json
from veridic.compiled.student import with_adapter
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.eval import recall
from veridic.eval.comparison import Comparison, Scored, compare
from veridic.eval.entailment import EntailmentJudge
from veridic.eval.layout import Grid
from veridic.eval.plan import RETRIEVAL, Plan, Trial
from veridic.eval.report import write_report
from veridic.eval.runs import run_trial, stored_runs
from veridic.eval.summary import FORMAT_VERSION, metric_names
from veridic.evidence.index import Index
from veridic.files import require_ours, write_whole
from veridic.review import gates
from veridic.review.pages import require_page

REPORT, COMPARISONS = "report.html", "comparisons.json"


@dataclass(frozen=True)
class Evaluation:
    scored: Sequence[Scored]  # Everything in the report, which includes the folder's earlier runs.
    comparisons: list[Comparison]
    grids: Sequence[Grid]
    report: Path
    missed: Sequence[str] = ()  # A line for each `--min` floor that was not reached.
    ran: Sequence[Scored] = ()


def floors_for(plan: Plan, specs: Sequence[str]) -> dict[str, float]:
    known = [name for trial in plan.trials for name in metric_names(trial.job.name)]
    if RETRIEVAL in plan.request.names:
        known += recall.METRICS
    return gates.floors_of(specs, dict.fromkeys(known))


def run_plan(
    plan: Plan, floors: Mapping[str, float], output: Path | None, force: bool, reporter: Reporter
) -> Evaluation:
    request, trials = plan.request, plan.trials
    models = {trial.settings.model_copy(update={"method": None, "knowledge": None}): trial for trial in trials}
    for trial in models.values():  # A wrong model in the last system should fail before the others have run.
        settings, lora = with_adapter(trial.job, sides_of(trial.job, trial.settings)[1])
        engine_of(trial.job.method(trial.method), settings, lora)
    # By default the folder follows from the command, so that the same command resumes, and another does not collide.
    run = output or Path("runs") / digest(repr(request))[:8]
    _check_folder(run, force)
    judge = EntailmentJudge(device=request.options.get("device")) if plan.trajectory else None
    ran, missed, grids = [], [], []
    for trial in trials:
        with reporter.bar(f"{trial.benchmark.name} {trial.name}") as progress:
            knowledge = _knowledge(trial, trials)
            ran.append(run_trial(trial, run, progress, judge=judge, knowledge=knowledge, notes=plan.notes, force=force))
        reporter.troubles(ran[-1].results)
    if RETRIEVAL in request.names:
        measured = recall.measure(request.selection, run)
        grids.append(recall.table(measured))
        missed += gates.misses(floors, RETRIEVAL, measured["fused"], recall.METRICS)
    evaluation = _reported([*ran, *stored_runs(run, skip=ran)], run, grids)
    return replace(evaluation, missed=missed + _misses(ran, floors), ran=ran)


def compare_runs(runs: list[Path], output: Path | None, specs: list[str], force: bool) -> Evaluation:
    if not runs:
        raise UsageError("--compare needs stored runs: veridic eval --compare RUN RUN.")
    runs = list(dict.fromkeys(runs))
    short = len({run.resolve().name for run in runs}) == len(runs)
    scored = []
    for run in runs:
        if not (stored := stored_runs(run)):
            raise UsageError(f"{run} holds no finished run. Name a folder that `veridic eval -o` wrote.")
        scored += [replace(each, system=f"{run.resolve().name if short else run}/{each.system}") for each in stored]
    floors = gates.floors_of(specs, dict.fromkeys(name for each in scored for name in metric_names(each.summary.job)))
    folder = output or Path("runs") / f"compare-{digest([str(run) for run in runs])[:8]}"
    _check_folder(folder, force)
    return replace(_reported(scored, folder, []), missed=_misses(scored, floors))


def _knowledge(trial: Trial, trials: Sequence[Trial]) -> Index | None:
    """The trial's knowledge, or else another's on its benchmark, so that all systems group the rows alike."""
    same = [trial, *(other for other in trials if other.benchmark is trial.benchmark)]
    settings = next((each.settings for each in same if each.settings.knowledge), None)
    return Index.open(settings.knowledge, encoding=settings.encoding) if settings and settings.knowledge else None


def _check_folder(run: Path, force: bool) -> None:
    if not force:
        require_page(run / REPORT)
        require_ours(run / COMPARISONS, b'"comparisons": [', "a run's comparisons")


def _reported(scored: Sequence[Scored], run: Path, grids: Sequence[Grid]) -> Evaluation:
    comparisons = compare(scored)
    write_report(scored, comparisons, run / REPORT, grids)
    write_whole(run / COMPARISONS, [to_json({"format_version": FORMAT_VERSION, "comparisons": comparisons})])
    return Evaluation(scored, comparisons, grids, run / REPORT)


def _misses(scored: Sequence[Scored], floors: Mapping[str, float]) -> list[str]:
    lines = []
    for each in scored:
        who = f"{each.benchmark} {each.system}"
        lines += gates.misses(floors, who, each.summary.metrics, metric_names(each.summary.job))
    return lines
