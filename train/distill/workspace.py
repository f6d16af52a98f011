"""The folder `work` within a student's: what each stage made, and from what."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from veridic.batch.journal import Progress, run_to_file
from veridic.batch.reading.sources import read_rows
from veridic.batch.results import to_json
from veridic.batch.rows import Row as FileRow
from veridic.batch.rows import items_of
from veridic.batch.runner import Runner
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Row
from veridic.files import LOCK, OR_FORCE, write_whole, writing
from veridic.models.faults import PASSING_FAULTS
from veridic.types import Result

FORMAT_VERSION = 1
# Each file, and the stage that writes it.
FILES = {
    "rows": "noise",
    "aside": "noise",
    "calibration": "noise",
    "traces": "traces",
    "examples": "filter",
    "chat": "filter",
}


class Workspace:
    def __init__(self, output: Path, force: bool = False) -> None:
        self.folder = output / "work"
        self._state = self.folder / "state.json"
        if output.is_file():
            raise UsageError(f"{output} is a file, and not the folder of a distillation. Choose another.")
        if output.exists() and not (force or self._state.exists()) and any(output.iterdir()):
            raise UsageError(f"{output} exists, and is not the folder of a distillation. {OR_FORCE}")

    @contextmanager
    def locked(self) -> Iterator[None]:
        with writing(self.folder.parent, lock=self.folder / LOCK):
            if not self._state.exists():
                write_whole(self._state, [json.dumps({"format_version": FORMAT_VERSION})])
            yield

    def _states(self) -> dict[str, Any]:
        try:
            states = dict(json.loads(self._state.read_bytes()))
            newer = states["format_version"] > FORMAT_VERSION
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{self._state} is damaged. Choose another folder: paid replies are cached.") from None
        if newer:
            raise UsageError(f"{self.folder} was written by a newer Veridic. Upgrade, or choose another folder.")
        return states

    def noted(self, stage: str) -> dict[str, Any]:
        return dict(self._states().get(stage, {}))

    def note(self, stage: str, **facts: Any) -> None:
        write_whole(self._state, [json.dumps(self._states() | {stage: facts}, indent=1)])

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.jsonl"

    def write(self, name: str, lines: Iterable[Any]) -> None:
        write_whole(self.path(name), map(to_json, lines))

    def require(self, name: str) -> Path:
        if not self.path(name).exists():
            raise UsageError(f"{self.path(name)} is not there yet. Run --stage {FILES[name]} first, or all stages.")
        return self.path(name)

    def read(self, name: str) -> list[Row]:
        rows = read_rows(self.require(name), "utf-8")
        if broken := next((row for row in rows if row.fault), None):
            raise UsageError(f"{self.path(name)}, line {broken.line}: {broken.fault}")
        return [dict(row.columns) for row in rows]

    def results(self, runner: Runner, rows: Sequence[Row], progress: Progress) -> list[Result]:
        """Run the rows into a file that is named after the runner and the rows, so that no earlier run is lost."""
        output = self.folder / "runs" / f"{digest([runner.identity, rows])[:16]}.jsonl"
        return run_to_file(
            runner, items_of(map(FileRow, rows), runner.job.inputs), output, None, progress, PASSING_FAULTS
        )
