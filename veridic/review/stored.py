"""The results of a job, read back from their file or given as a list."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from veridic.batch.journal import whole_results
from veridic.batch.manifest import manifest_beside
from veridic.batch.results import each_result
from veridic.errors import UsageError
from veridic.files import beside
from veridic.jobs import JOBS, Job
from veridic.types import Result

log = logging.getLogger(__name__)

Source = str | PathLike[str] | Iterable[Result | Mapping[str, Any]]


class Stored:
    """`path` is what `-o` named, or a file of what the command printed."""

    def __init__(self, path: Path) -> None:
        self.path, self.name, self._whole = path, str(path), whole_results(path)
        is_unfinished = beside(path, "partial").exists()
        if not self._whole.is_file():
            fix = "Its run is unfinished: give that command again." if is_unfinished else "Name what `-o` wrote."
            raise UsageError(f"There are no results at {self._whole}. {fix}")
        if is_unfinished:
            log.warning("%s lacks the results of a later run, which is unfinished. Give that command again.", path)
        self.manifest = manifest_beside(path)
        self.files = (path, self._whole, beside(path, "manifest.json"), beside(path, "partial"))
        self.job = JOBS.get(str(self.manifest.get("job"))) or _job_of((each for each in self if each.method), self.name)

    def __iter__(self) -> Iterator[Result]:
        return each_result(self._whole)


class Listed(list[Result]):
    """Results, or their dicts, that are in memory."""

    def __init__(self, results: Iterable[Any], name: str) -> None:
        self.name, self.manifest = f"`{name}`", dict[str, Any]()
        try:
            super().__init__(TypeAdapter(list[Result]).validate_python(results))
        except ValidationError as error:
            problem = error.errors()[0]
            where = "".join(f"[{part!r}]" for part in problem["loc"])
            raise UsageError(
                f"`{name}` must be a path or a list of results. {name}{where}: {problem['msg']}."
            ) from None
        self.job = _job_of(self, self.name)
        if odd := next((each for each in self if each.verdict not in self.job.labels and not each.error), None):
            raise UsageError(f"`{name}` has results of {self.job.name}, and one whose verdict is {odd.verdict!r}.")


def opened(source: Source, name: str) -> Stored | Listed:
    if isinstance(source, Stored):
        return source
    return Stored(Path(source)) if isinstance(source, str | PathLike) else Listed(source, name)


def _job_of(results: Iterable[Result], name: str) -> Job:
    jobs = {verdict: job for job in JOBS.values() for verdict in job.labels}
    if job := next((jobs[each.verdict] for each in results if each.verdict in jobs), None):
        return job
    raise UsageError(f"{name} holds no verdict. Name the results of answer, verify or stance.")
