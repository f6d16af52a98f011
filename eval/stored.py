"""The results of a job command, read back."""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from veridic.batch.files import beside
from veridic.batch.journal import whole_results
from veridic.batch.manifest import FORMAT_VERSION
from veridic.batch.rows import each_result
from veridic.errors import UsageError
from veridic.jobs import JOBS, Job
from veridic.types import Result


class Stored:
    """`path` is what `-o` named, or a file of what the command printed."""

    def __init__(self, path: Path) -> None:
        self.path, self._whole = path, whole_results(path)
        if not self._whole.is_file():
            is_unfinished = beside(path, "partial").exists()
            fix = "Its run is unfinished: give that command again." if is_unfinished else "Name what `-o` wrote."
            raise UsageError(f"There are no results at {self._whole}. {fix}")
        self.job = self._job()

    def __iter__(self) -> Iterator[Result]:
        return each_result(self._whole)

    def _job(self) -> Job:
        with suppress(OSError, ValueError, KeyError, TypeError):
            manifest = json.loads(beside(self.path, "manifest.json").read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise UsageError(f"{self.path} was written by a newer Veridic. Upgrade it.")
            return JOBS[manifest["job"]]
        jobs = {verdict: job for job in JOBS.values() for verdict in (*job.verdicts, *job.other_verdicts)}
        if job := next((jobs[each.verdict] for each in self if each.verdict in jobs and each.method), None):
            return job
        raise UsageError(f"{self.path} holds no verdict. Name the results of answer, verify or stance.")
