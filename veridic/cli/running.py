"""Running a job from the command line, on one input or on a file."""

import sys
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from veridic.api import checked_items
from veridic.batch.escalation import sides_of
from veridic.batch.forecast import forecast
from veridic.batch.journal import Journal, whole_results
from veridic.batch.options import choose_method, program_options, resolved
from veridic.batch.reading.columns import Columns
from veridic.batch.reading.sources import Source
from veridic.batch.results import to_json
from veridic.batch.rows import Item, Items, require_runnable, within
from veridic.batch.runner import Runner
from veridic.cli.display import show
from veridic.cli.terminal import printable, progress_bar, say
from veridic.errors import KeepsFailing, UsageError
from veridic.files import DRAFT, LOCK, beside, require_apart
from veridic.jobs import Job, job_named
from veridic.models.faults import ERROR_KINDS, PASSING_FAULTS
from veridic.review.gates import beyond, ceilings_of
from veridic.review.groups import column_named
from veridic.review.measures import measures_of
from veridic.review.shares import summary_sheet
from veridic.review.tally import Tally
from veridic.settings import Settings
from veridic.types import Result

_FLAGS = {"question": "-q", "answer": "-a", "context": "-c or --context-file", "text": "-t", "target": "--target"}
_NOT_WRITTEN = (".parquet", ".xls", ".ods", ".gz", ".html", ".json")


@dataclass(frozen=True)
class RunOptions:
    """The flags that say what to do with the rows, and not how to judge them."""

    as_json: bool
    max_errors: float
    dry_run: bool
    retry_errors: bool
    fail_on: Sequence[str] = ()
    output: Path | None = None
    limit: int | None = None
    force: bool = False
    by: str | None = None

    @property
    def fatal(self) -> Collection[str]:
        """The kinds of error of which a long succession stops the run. Rows that are retried have all failed before."""
        kinds = PASSING_FAULTS if self.retry_errors else set(ERROR_KINDS) - {"input"}
        return kinds if self.max_errors < 1 else ()


def run_job(name: str, file: str | None, given: dict[str, Any], settings: Settings, options: RunOptions) -> int:
    job = job_named(name)
    ceilings = _ceilings(job, settings, options.fail_on)
    _check_output(file, options)
    columns, items = _one_input(job, given) if file is None else _file_input(job, file, given, settings)
    column = column_named(options.by, (item.row.values for item in items), file or "the input")
    if options.dry_run:
        settings = resolved(job, sides_of(job, settings)[1])[0]
        method, _ = choose_method(job, settings)
        program_options(job, method, settings)
        lines = forecast(within(items, options.limit), columns, method, job.method(method), settings)
        print(*map(printable, lines), sep="\n")
        if settings.escalate is not None:
            print("Those costs are for escalating every row. The reader's own time comes on top.")
        return 0
    tally, with_bar = Tally(job, column), file is None or not sys.stdout.isatty()
    try:
        results = _results(Runner(job, settings), items, options, column, with_bar)
        for result in list(results) if file is None else results:
            tally.add(result)
            if options.as_json or (file is not None and options.output is None):
                print(to_json(result), flush=True)
            elif file is None:
                show([result], job.decision.evidence)
    except KeepsFailing as error:
        again = "run the same command with --retry-errors" if options.output else "run it again"
        say(f"Error: {error} Fix that and {again}, or pass --max-errors 1 to go on regardless.")
        return 3
    if isinstance(items, Items) and (blank := items.blank_within(options.limit)):
        say(f"Skipped {blank:,} row{'s' * (blank != 1)} whose text is blank.")
    return _conclude(tally, ceilings, options, is_file=file is not None)


def _ceilings(job: Job, settings: Settings, specs: Sequence[str]) -> dict[str, float]:
    faults = [name for name, measure in measures_of(job).items() if measure.is_fault]
    ceilings = ceilings_of(specs, [*job.labels, *faults])
    if asked := [name for name in ceilings if name in faults]:
        method, _ = choose_method(job, resolved(job, sides_of(job, settings)[1])[0])
        if not job.method(method).reader:
            raise UsageError(f"--fail-on {asked[0]} could never fail: {method} does not look for it. Use grounded.")
    return ceilings


def _check_output(file: str | None, options: RunOptions) -> None:
    if (output := options.output) is None:
        if options.retry_errors:
            raise UsageError("--retry-errors redoes the error rows of a results file. Name it with -o.")
        return
    if output.suffix.lower() in _NOT_WRITTEN or (output.exists() and not output.is_file()):
        raise UsageError(f"Cannot write results as {output}. Name a .jsonl, .csv, .tsv or .xlsx file.")
    if file is not None:
        side_files = (beside(output, each) for each in ("partial", "manifest.json", DRAFT, LOCK))
        require_apart(Path(file), output, whole_results(output), *side_files)


def _one_input(job: Job, given: dict[str, Any]) -> tuple[Columns, Iterable[Item]]:
    if missing := [name for name in job.inputs.required() if name not in given]:
        flags = ", and ".join(_FLAGS[name] for name in missing)
        raise UsageError(f"Missing {' and '.join(missing)}. Pass {flags}, or a FILE of rows.")
    return Columns([job.inputs]), checked_items(job.name, given)


def _file_input(job: Job, file: str, given: dict[str, Any], settings: Settings) -> tuple[Columns, Iterable[Item]]:
    if extra := [name for name in given if name != "target"]:
        raise UsageError(f"Got both the file {file} and a {extra[0]}. Pass one, and quote text with spaces.")
    source = Source(file, [job.inputs], settings, given)
    if (first := next(iter(source), None)) and given.keys() & source.columns.holders(first.columns):
        raise UsageError(f"{source.name} has a column of targets. Drop --target, or rename that column.")
    items = Items(source, job.inputs, skips_blank=True)
    try:
        require_runnable(items, source.name)
    except UsageError:
        if first and not first.fault:  # Then a missing column is the likelier cause.
            source.columns.require(list(first.columns), source.name)
        raise
    return source.columns, items


def _results(
    runner: Runner, items: Iterable[Item], options: RunOptions, column: str | None, with_bar: bool
) -> Iterator[Result]:
    """In input order. A bar and printed results cannot share a terminal."""
    if options.output is not None:
        with progress_bar(runner.name) as progress:
            retry = ERROR_KINDS if options.retry_errors else ()
            journal = Journal(runner, items, options.output, options.force, partial(summary_sheet, runner.job, column))
            results = journal.run(options.limit, progress, retry, options.fatal)
        yield from results
        return
    total, started, finished = sum(1 for _ in within(items, options.limit)), deque[Item](), {}

    def noted() -> Iterator[Item]:
        for item in within(items, options.limit):
            started.append(item)
            yield item

    with progress_bar(runner.name, transient=True, shown=with_bar) as progress:
        for done, (item, result) in enumerate(runner.run(noted(), options.fatal), 1):
            finished[item.position] = result
            progress(done, total)
            while started and started[0].position in finished:
                yield finished.pop(started.popleft().position)


def _conclude(tally: Tally, ceilings: dict[str, float], options: RunOptions, is_file: bool) -> int:
    lines = list(tally.troubles())
    if is_file:
        lines += tally.summary(f" in {options.output}" if options.output else "")
    if "miscited" in ceilings and not tally.counts.is_measured("citation_precision"):
        lines.append("Warning: No reply has a citation that could be checked, so --fail-on miscited checked nothing.")
    failed = [f"Gate failed. {line}" for line in beyond(ceilings, tally.counts.totals, tally.total)]
    for line in [*lines, *failed]:
        say(line)
    return 3 if tally.errors.total() / tally.total > options.max_errors else 1 if failed else 0
