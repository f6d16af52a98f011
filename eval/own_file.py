"""A user's own labelled file as a benchmark. It has no split: every labelled row is scored."""

import logging
import re
from pathlib import Path

from veridic.batch.manifest import manifest_beside
from veridic.batch.reading.sources import Source
from veridic.batch.rows import Row, checked_label, label_of
from veridic.batch.sheets import is_table
from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Benchmark
from veridic.jobs import JOBS, Job, job_named
from veridic.settings import Settings

log = logging.getLogger(__name__)


def own_rows(name: str, job_name: str | None, settings: Settings) -> list[Row]:
    """Each with its fields under their own names. Scores on some of a file would mislead, so a fault refuses it."""
    if is_table(Path(name)) and (earlier := manifest_beside(Path(name)).get("map")):  # A run's table, now labelled.
        settings = settings.model_copy(update={"map": tuple((earlier | dict(settings.map)).items())})
    source = Source(name, [job.inputs for job in ([job_named(job_name)] if job_name else JOBS.values())], settings)
    rows = [Row(row.values, row.line or number, row.fault) for number, row in enumerate(source, 1)]
    if broken := next((row for row in rows if row.fault), None):
        raise UsageError(f"{source.name}, line {broken.line}: {broken.fault}")
    return rows


def own_benchmark(path: str, job_name: str | None, settings: Settings) -> Benchmark:
    rows = own_rows(path, job_name, settings)
    job = job_named(job_name) if job_name else _job_of(rows, path)
    labelled = []
    for number, row in enumerate(rows, 1):
        if label := checked_label(row, job, path):
            labelled.append({"id": number, **row.columns, "label": label})
    if not labelled:
        raise UsageError(f"{path} has no labelled rows. Put one of {', '.join(job.labels)} in a `label` column.")
    if unlabelled := len(rows) - len(labelled):
        log.warning("%d of the %d rows of %s have no label, and are left out.", unlabelled, len(rows), path)
    name = re.sub(r"[:@]", "-", Path(path).stem)  # It becomes a folder.
    return Benchmark(name, job.name, "your own file", path, job.metric, lambda *_: labelled, splits=())


def _job_of(rows: list[Row], path: str) -> Job:
    """The one job whose inputs the file has, and whose verdicts its labels are."""
    columns = {name for row in rows for name in row.columns}
    jobs = [job for job in JOBS.values() if columns >= set(job.inputs.required())]
    if len(jobs) > 1:
        labels = {job.name: {label_of(row.columns, job) for row in rows} - {""} for job in jobs}
        jobs = [job for job in jobs if labels[job.name] and labels[job.name] <= set(job.labels)]
    if len(jobs) != 1:
        raise UsageError(f"The columns and labels of {path} do not show its job. Pass --job with {', '.join(JOBS)}.")
    return jobs[0]
