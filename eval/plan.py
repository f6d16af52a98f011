"""From the options of `veridic eval` to the trials that it will run. Bad options are refused before any run."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from pathlib import Path
from typing import Any

from veridic.batch.options import choose_method, program_options
from veridic.batch.reading.sources import is_source
from veridic.batch.rows import Item, Row, items_of, require_runnable
from veridic.compiled.row_hashes import row_hash
from veridic.errors import RowError, UsageError
from veridic.eval.benchmarks.base import Benchmark
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.sampling import in_turn, stratified_by_label
from veridic.eval.knowledge import as_file
from veridic.eval.own_file import own_benchmark
from veridic.eval.papers import Paper, paper_named
from veridic.eval.systems import System, systems_of
from veridic.jobs import JOBS, Job, job_named
from veridic.settings import Settings

log = logging.getLogger(__name__)

SAMPLE, RETRIEVAL = "sample", "musique-retrieval"


@dataclass(frozen=True)
class Selection:
    """Which rows to take from each benchmark."""

    split: str = "test"
    data: Path | None = None
    limit: int | None = None
    seed: int = 0
    repeats: int = 1
    even_groups: bool = False


@dataclass(frozen=True)
class Request:
    """The options of one `veridic eval`. `options` are the settings that all its systems share."""

    names: list[str]
    methods: list[str]
    specs: list[str]
    paper: str | None
    job: str | None
    selection: Selection
    repeats: int | None
    trajectory: bool | None
    options: dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One system on one benchmark. `items` are all of the split, so that a larger limit can go on from a smaller."""

    benchmark: Benchmark
    selection: Selection
    items: list[Item]
    name: str
    method: str
    settings: Settings
    notes: list[str]

    @property
    def job(self) -> Job:
        return JOBS[self.benchmark.job]

    @property
    def size(self) -> int:
        """The number of results."""
        limit = self.selection.limit
        return len(self.items) if limit is None else min(len(self.items), limit * self.selection.repeats)


@dataclass(frozen=True)
class Plan:
    request: Request
    trials: list[Trial]
    trajectory: bool  # Whether an entailment model checks the reasoning.
    notes: list[str]  # For every trial's summary.


def plan_of(request: Request) -> Plan:
    options = {**request.options, "entropy": True}
    if request.paper is None:
        systems = systems_of(request.methods, request.specs, options)
        names = [name for name in request.names or [SAMPLE] if name != RETRIEVAL]
        benchmarks = benchmarks_named(names, request.job, systems) if names else []
        trials = [trial for each in benchmarks for trial in trials_of(each, systems, request.selection)]
        return Plan(request, trials, bool(request.trajectory), [])
    if request.names:
        raise UsageError("--paper brings its own benchmarks. Name benchmarks, or a paper.")
    paper = paper_named(request.paper)
    systems = systems_of(request.methods or paper.methods, request.specs, {**paper.options, **options})
    job = JOBS[benchmarks_named(list(paper.benchmarks), None, systems)[0].job]
    if options.get("temperature") is None:
        systems = [each.without_unused_temperature(job) for each in systems]
    trials, absent = paper_trials(paper, systems, replace(request.selection, repeats=request.repeats or paper.repeats))
    notes = [f"The paper's table also has {', '.join(absent)}, whose rows were absent."] if absent else []
    return Plan(request, trials, paper.trajectory if request.trajectory is None else request.trajectory, notes)


def benchmarks_named(names: Sequence[str], job: str | None, systems: Sequence[System]) -> list[Benchmark]:
    found = []
    for name in dict.fromkeys(names):
        if name == SAMPLE:
            jobs = [job_named(job)] if job else [each for each in JOBS.values() if _entrants(each, systems)]
            found += [BENCHMARKS[f"{SAMPLE}-{each.name}"] for each in jobs]
        elif name in BENCHMARKS:
            found.append(BENCHMARKS[name])
        elif is_source(name):
            found.append(own_benchmark(name, job, systems[0].settings))
        else:
            raise UsageError(f"{name!r} is neither a benchmark nor a file. `veridic eval --list` shows the benchmarks.")
    found = list({(each.name, each.source): each for each in found}.values())
    for one, other in combinations(found, 2):
        if one.name.casefold() == other.name.casefold():
            raise UsageError(f"{one.source} and {other.source} would share the folder {one.name}. Rename one.")
    for system in systems:
        if not any(_entrants(JOBS[benchmark.job], [system]) for benchmark in found):
            if system.made:
                source = system.settings.program or system.settings.adapter
                raise UsageError(f"{source} is a program for {system.made[0].job}. Name such rows.")
            known = dict.fromkeys(chain.from_iterable(JOBS[name].methods for name in [b.job for b in found] or JOBS))
            raise UsageError(f"Unknown method {system.settings.method!r} here. Choose from: {', '.join(known)}.")
    return found


def trials_of(benchmark: Benchmark, systems: Sequence[System], selection: Selection) -> list[Trial]:
    job = JOBS[benchmark.job]
    entrants = _entrants(job, systems)
    if not entrants:
        raise UsageError(f"No method given suits {benchmark.name}. Its job, {job.name}, has: {', '.join(job.methods)}.")
    seen = {row for system in entrants for made in system.made for row in made.training_rows}
    rows = _rows(benchmark, selection)
    unseen = [row for row in rows if _hash(row, job) not in seen] if seen else rows
    if not unseen:
        raise UsageError(f"Every row of {benchmark.name} was used to compile or train it. Give rows that were not.")
    left_out = (len(rows) - len(unseen)) // selection.repeats
    notes = [f"Rows left out because a program was compiled or trained on them: {left_out:,}."] if left_out else []
    items = items_of(unseen, job.inputs)
    require_runnable(items, benchmark.name)
    trials: dict[str, Trial] = {}
    for system in entrants:
        settings = _with_knowledge(system.settings, job, benchmark, selection.data)
        method, _ = choose_method(job, settings)
        program_options(job, method, settings)
        trial = Trial(benchmark, selection, items, system.name or method, method, settings, notes)
        if trials.setdefault(trial.name, trial) is not trial and system.name:
            raise UsageError(f"Two systems are named {trial.name}. Give each --system its own name.")
    return list(trials.values())


def paper_trials(paper: Paper, systems: Sequence[System], selection: Selection) -> tuple[list[Trial], list[str]]:
    """The trials of a paper's table, and the benchmarks left out of it because their data or split is absent."""
    trials, absent = [], []
    for name, rows in paper.benchmarks.items():
        benchmark = replace(BENCHMARKS[name], metric=paper.metric or BENCHMARKS[name].metric)
        try:
            benchmark.rows(selection.split, selection.data, 1)
        except UsageError as error:
            log.warning("%s is left out. %s", name, error)
            absent.append(name)
            continue
        own = replace(selection, limit=selection.limit or rows, even_groups=paper.even_groups)
        trials += trials_of(benchmark, systems, own)
    if not trials:
        raise UsageError("None of this paper's rows are here. The lines above say why.")
    return trials, absent


def _entrants(job: Job, systems: Sequence[System]) -> list[System]:
    return [system for system in systems if system.enters(job)]


def _hash(row: Row, job: Job) -> str | None:
    inputs = items_of([row], job.inputs)[0].inputs
    return None if isinstance(inputs, RowError) else row_hash(inputs)


def _rows(benchmark: Benchmark, selection: Selection) -> list[Row]:
    rows: list[dict[str, Any]]
    if benchmark.splits:
        split = benchmark.splits[0] if benchmark.name.startswith(SAMPLE) else selection.split
        rows = benchmark.rows(split, selection.data, seed=selection.seed)
    else:  # A user's file keeps its order, unless it is sampled.
        rows = list(benchmark.load("", None))
        if selection.limit:
            rows = stratified_by_label(rows, selection.seed)
    if selection.even_groups:
        rows = in_turn(rows, lambda row: row["groups"][benchmark.main_group])
    if selection.repeats == 1:
        return [Row(row) for row in rows]
    return [Row({**row, "repeat": repeat}, repeat=repeat) for row in rows for repeat in range(selection.repeats)]


def _with_knowledge(settings: Settings, job: Job, benchmark: Benchmark, data: Path | None) -> Settings:
    """A method that retrieves gets the user's knowledge, or else the benchmark's own. Any other gets none."""
    knowledge = None
    if job.method(settings.method or job.default).takes("knowledge"):
        knowledge = settings.knowledge or (as_file(benchmark.background(data)) if benchmark.background else None)
    return settings.model_copy(update={"knowledge": knowledge})
