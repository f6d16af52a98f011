"""What `veridic eval` does: list, plan, run, compare."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rich.console import Console

from veridic.batch.assembly import engine_of
from veridic.batch.results import to_json
from veridic.cli.display import say_troubles
from veridic.cli.terminal import printable, progress_bar, say
from veridic.compiled.student import with_adapter
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.eval import recall
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.comparison import Scored, compare
from veridic.eval.entailment import EntailmentJudge
from veridic.eval.layout import Grid
from veridic.eval.papers import PAPERS, paper_named
from veridic.eval.plan import SAMPLE, Selection, Trial, benchmarks_named, paper_trials, trials_of
from veridic.eval.report import write_report
from veridic.eval.runs import run_trial, stored_runs
from veridic.eval.summary import FORMAT_VERSION, metric_names
from veridic.eval.systems import systems_of
from veridic.eval.tables import print_tables
from veridic.evidence.index import Index
from veridic.files import require_ours, write_whole
from veridic.jobs import JOBS
from veridic.review import gates
from veridic.review.pages import require_page


@dataclass(frozen=True)
class Request:
    names: list[str]
    methods: list[str]
    specs: list[str]
    paper: str | None
    job: str | None
    selection: Selection
    repeats: int | None
    trajectory: bool | None
    options: dict[str, Any]


def show_catalog() -> int:
    for job in JOBS.values():
        print(f"{job.name}: benchmarks")
        for benchmark in BENCHMARKS.values():
            if benchmark.job == job.name:
                print(f"  {benchmark.name:26}{benchmark.summary}")
        print(f"{job.name}: methods, with the most calls that a row takes")
        for name, method in job.methods.items():
            print(f"  {name:24}{method.calls:>2}  {method.summary}")
        print()
    print(f"also\n  {SAMPLE:26}the three sample sets\n  {recall.NAME:26}recall of retrieval alone, with no chat model")
    print(f"\npapers, for --paper: {', '.join(PAPERS)}")
    return 0


def run_eval(
    request: Request, output: Path | None, specs: list[str], max_errors: float, dry_run: bool, force: bool = False
) -> int:
    trials, trajectory, notes = _plan(request)
    retrieval = recall.NAME in request.names
    known = [name for trial in trials for name in metric_names(trial.job.name)] + [*recall.METRICS] * retrieval
    floors = gates.floors_of(specs, dict.fromkeys(known))
    if dry_run:
        return _show_calls(trials)
    readers = {trial.settings.model_copy(update={"method": None, "knowledge": None}): trial for trial in trials}
    for trial in readers.values():  # A wrong model in the last system should not wait for the others.
        settings, lora = with_adapter(trial.job, trial.settings)
        engine_of(trial.job.method(trial.method), settings, lora)
    # By default the folder follows from the command, so that the same command resumes, and another does not collide.
    run = output or Path("runs") / digest(repr(request))[:8]
    _check_folder(run, force)
    judge = EntailmentJudge(device=request.options.get("device")) if trajectory else None
    scored, missed, grids = [], [], []
    for trial in trials:
        with progress_bar(f"{trial.benchmark.name} {trial.name}") as progress:
            scored.append(
                run_trial(
                    trial, run, progress, judge=judge, knowledge=_knowledge(trial, trials), notes=notes, force=force
                )
            )
        say_troubles(scored[-1].results)
    if retrieval:
        measured = recall.measure(request.selection, run)
        grids.append(recall.table(measured))
        missed += gates.misses(floors, recall.NAME, measured["fused"], recall.METRICS)
    _report([*scored, *stored_runs(run, skip=scored)], run, grids)
    status = _gate(scored, floors, missed)
    if failed := [each for each in scored if each.summary.metrics["error_rate"].value > max_errors]:
        say(f"Error rows in {', '.join(f'{each.benchmark} {each.system}' for each in failed)}. See --max-errors.")
    return 3 if failed else status


def compare_runs(runs: list[Path], output: Path | None, specs: list[str], force: bool = False) -> int:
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
    _report(scored, folder, [])
    return _gate(scored, floors, [])


def _plan(request: Request) -> tuple[list[Trial], bool, list[str]]:
    """The trials, whether their reasoning is to be checked, and notes on them all."""
    options = {**request.options, "entropy": True}
    if request.paper is None:
        systems = systems_of(request.methods, request.specs, options)
        names = [name for name in request.names or [SAMPLE] if name != recall.NAME]
        benchmarks = benchmarks_named(names, request.job, systems) if names else []
        trials = [trial for each in benchmarks for trial in trials_of(each, systems, request.selection)]
        return trials, bool(request.trajectory), []
    if request.names:
        raise UsageError("--paper brings its own benchmarks. Name benchmarks, or a paper.")
    paper = paper_named(request.paper)
    systems = systems_of(request.methods or paper.methods, request.specs, {**paper.options, **options})
    job = JOBS[benchmarks_named(list(paper.benchmarks), None, systems)[0].job]
    if options.get("temperature") is None:
        systems = [each.without_unused_temperature(job) for each in systems]
    trials, absent = paper_trials(paper, systems, replace(request.selection, repeats=request.repeats or paper.repeats))
    notes = [f"The paper's table also has {', '.join(absent)}, whose rows were absent."] if absent else []
    return trials, paper.trajectory if request.trajectory is None else request.trajectory, notes


def _knowledge(trial: Trial, trials: Sequence[Trial]) -> Index | None:
    """The trial's knowledge, or else a rival's: every system is scored apart on the same covered rows."""
    rivals = [trial, *(other for other in trials if other.benchmark is trial.benchmark)]
    settings = next((each.settings for each in rivals if each.settings.knowledge), None)
    return Index.open(settings.knowledge, encoding=settings.encoding) if settings and settings.knowledge else None


def _show_calls(trials: Sequence[Trial]) -> int:
    print(f"{'benchmark':26}{'system':26}{'rows':>8}{'calls':>12}")
    calls = [trial.size * trial.job.method(trial.method).calls for trial in trials]
    for trial, count in zip(trials, calls, strict=True):
        print(printable(f"{trial.benchmark.name:26}{trial.name:26}{trial.size:>8,}{count:>12,}"))
    bound = "About" if any(trial.job.method(trial.method).readers for trial in trials) else "At most"
    print(f"{bound} {sum(calls):,} calls in all, counting any that are cached. Nothing was run.")
    return 0


def _check_folder(run: Path, force: bool) -> None:
    if not force:
        require_page(run / "report.html")
        require_ours(run / "comparisons.json", b'"comparisons": [', "a run's comparisons")


def _report(scored: Sequence[Scored], run: Path, grids: Sequence[Grid]) -> None:
    comparisons = compare(scored)
    write_report(scored, comparisons, run / "report.html", grids)
    write_whole(run / "comparisons.json", [to_json({"format_version": FORMAT_VERSION, "comparisons": comparisons})])
    print_tables(scored, comparisons, Console(), grids)
    say(f"Report: {run / 'report.html'}")


def _gate(scored: Sequence[Scored], floors: dict[str, float], missed: list[str]) -> int:
    for each in scored:
        who = f"{each.benchmark} {each.system}"
        missed = [*missed, *gates.misses(floors, who, each.summary.metrics, metric_names(each.summary.job))]
    for line in missed:
        say(f"Gate failed. {line}")
    return 1 if missed else 0
