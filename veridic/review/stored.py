"""The results of a job command, read back."""

import logging
from collections.abc import Iterator
from pathlib import Path

from veridic.batch.journal import whole_results
from veridic.batch.manifest import manifest_beside
from veridic.batch.results import each_result
from veridic.errors import UsageError
from veridic.files import beside
from veridic.jobs import JOBS, Job
from veridic.types import Result

log = logging.getLogger(__name__)


class Stored:
    """`path` is what `-o` named, or a file of what the command printed."""

    def __init__(self, path: Path) -> None:
        self.path, self._whole = path, whole_results(path)
        is_unfinished = beside(path, "partial").exists()
        if not self._whole.is_file():
            fix = "Its run is unfinished: give that command again." if is_unfinished else "Name what `-o` wrote."
            raise UsageError(f"There are no results at {self._whole}. {fix}")
        if is_unfinished:
            log.warning("%s lacks the results of a later run, which is unfinished. Give that command again.", path)
        self.job = self._job()

    def __iter__(self) -> Iterator[Result]:
        return each_result(self._whole)

    def _job(self) -> Job:
        if named := JOBS.get(str(manifest_beside(self.path).get("job"))):
            return named
        jobs = {verdict: job for job in JOBS.values() for verdict in job.labels}
        if job := next((jobs[each.verdict] for each in self if each.verdict in jobs and each.method), None):
            return job
        raise UsageError(f"{self.path} holds no verdict. Name the results of answer, verify or stance.")
