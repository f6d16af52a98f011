"""Running a job from the command line, on one input or on a file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from veridic.api import checked_items
from veridic.batch.journal import run_to_file, within
from veridic.batch.rows import Item, items_of, read_rows, require_runnable, to_json
from veridic.batch.runner import Runner
from veridic.cli.display import show
from veridic.cli.terminal import progress_bar, say
from veridic.errors import UsageError
from veridic.jobs import job_named
from veridic.settings import Settings
from veridic.types import Result

_FLAGS = {"question": "-q", "answer": "-a", "context": "-c or --context-file", "text": "-t", "target": "--target"}
_MOST_WARNINGS = 8


def run_job(
    name: str,
    file: Path | None,
    columns: dict[str, Any],
    options: dict[str, Any],
    *,
    as_json: bool,
    max_errors: float,
    method: str | None = None,
    output: Path | None = None,
    limit: int | None = None,
) -> int:
    job, settings = job_named(name), Settings.checked(method=method, **options)
    items = _one_input(name, columns) if file is None else _file_input(name, file, columns, settings)
    if output is not None and output.suffix.lower() in (".csv", ".tsv", ".xlsx", ".parquet"):
        raise UsageError(f"Results are written as JSON Lines. Name the file {output.with_suffix('.jsonl').name}.")
    if output is not None and file is not None and output.exists() and output.samefile(file):
        raise UsageError(f"{output} is the input. Choose another file for the results.")
    runner = Runner(job, settings)
    if output is not None:
        with progress_bar(runner.name) as progress:
            results = run_to_file(runner, items, output, limit, progress)
    else:
        results = _collected(runner, within(items, limit))
    if as_json or (file is not None and output is None):
        print(*map(to_json, results), sep="\n")
    elif file is None:
        show(results, job.decision.evidence)
    report_troubles(results)
    if file is not None:
        counts = Counter(result.verdict or "error" for result in results).most_common()
        say(f"{len(results)} results{f' in {output}' if output else ''}: {', '.join(f'{n} {v}' for v, n in counts)}.")
    return 3 if too_many_errors(results, max_errors) else 0


def _one_input(job: str, columns: dict[str, Any]) -> list[Item]:
    if missing := [name for name in job_named(job).inputs.required() if name not in columns]:
        flags = ", and ".join(_FLAGS[name] for name in missing)
        raise UsageError(f"Missing {' and '.join(missing)}. Pass {flags}, or a FILE of rows.")
    return checked_items(job, columns)


def _file_input(job: str, file: Path, columns: dict[str, Any], settings: Settings) -> list[Item]:
    if columns:
        raise UsageError(f"Got both the file {file} and a {next(iter(columns))}. Pass one, and quote text with spaces.")
    items = items_of(read_rows(file, settings.encoding), job_named(job).inputs)
    require_runnable(items, file)
    return items


def _collected(runner: Runner, items: list[Item]) -> list[Result]:
    done = {}
    with progress_bar(runner.name, transient=True) as progress:
        for item, result in runner.run(items):
            done[item.position] = result
            progress(len(done), len(items))
    return [done[item.position] for item in items]


def report_troubles(results: Sequence[Result]) -> None:
    """Each warning once, and the first error of each kind."""

    def rows(count: int) -> str:
        return f" ({count} of {len(results)})" if len(results) > 1 else ""

    for warning, count in Counter(each for result in results for each in result.warnings).most_common(_MOST_WARNINGS):
        say(f"Warning{rows(count)}: {warning}")
    failures = [result.error for result in results if result.error]
    for kind, count in Counter(failure.kind for failure in failures).most_common():
        say(f"Error, {kind}{rows(count)}: {next(failure.message for failure in failures if failure.kind == kind)}")


def too_many_errors(results: Sequence[Result], share: float) -> bool:
    return sum(result.error is not None for result in results) / len(results) > share
