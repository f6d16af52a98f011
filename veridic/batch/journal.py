"""A run that writes a results file, and goes on from where it stopped.

RESULTS.partial gains a line as each row finishes. RESULTS appears by an atomic rename before the journal goes.
RESULTS.manifest.json says what run they belong to.
"""

import json
import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from veridic.batch.rows import Item, read_results, to_json
from veridic.batch.runner import Runner
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.types import Result

FORMAT_VERSION = 1

Position = tuple[int, int]
Progress = Callable[[int, int], None]  # Told how many results are done, and how many there will be.


def within(items: list[Item], limit: int | None) -> list[Item]:
    return [item for item in items if limit is None or item.position[0] <= limit]


def run_to_file(
    runner: Runner, items: list[Item], output: Path, limit: int | None, progress: Progress, retry: Collection[str] = ()
) -> list[Result]:
    """The results of the first `limit` rows, in order. `output` also keeps any later rows that it already had.

    Stored errors of the kinds in `retry` are run again.
    """
    lock = _beside(output, "lock")
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(lock, blocking=False):
            try:
                return _Journal(runner, items, output).run(limit, progress, retry)
            finally:
                lock.unlink(missing_ok=True)
    except Timeout:
        raise UsageError(f"Another run is writing {output}. Wait for it, or choose another file.") from None
    except OSError as error:
        fix = "Finished rows are kept: fix that, and run the same command again."
        raise UsageError(f"Cannot write {error.filename or output}: {error.strerror}. {fix}") from error


def write_whole(path: Path, lines: Iterable[str]) -> None:
    """`path` holds either what it held or all of `lines`, whenever the process dies."""
    draft = _beside(path, "draft")
    with draft.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def _beside(output: Path, suffix: str) -> Path:
    return output.with_name(f"{output.name}.{suffix}")


class _Journal:
    def __init__(self, runner: Runner, items: list[Item], output: Path) -> None:
        self._runner, self._items, self._output = runner, items, output
        self._partial, self._manifest = _beside(output, "partial"), _beside(output, "manifest.json")
        self._identity = {**runner.identity, "input": digest([item.row.columns for item in items])}

    def run(self, limit: int | None, progress: Progress, retry: Collection[str]) -> list[Result]:
        done, wanted = self._recover(), within(self._items, limit)
        settled = {position for position, result in done.items() if not (result.error and result.error.kind in retry)}
        left = [item for item in wanted if item.position not in settled]
        progress(len(wanted) - len(left), len(wanted))
        if left:
            manifest = {"format_version": FORMAT_VERSION, **self._identity, "limit": limit}
            write_whole(self._manifest, [json.dumps(manifest, indent=2)])
            with self._partial.open("ab") as journal:
                for count, (item, result) in enumerate(self._runner.run(left), len(wanted) - len(left) + 1):
                    done[item.position] = result
                    journal.write(f"{to_json({'position': item.position, **result.model_dump()})}\n".encode())
                    journal.flush()
                    progress(count, len(wanted))
        if self._partial.exists():
            finished = self._items[: next((n for n, item in enumerate(self._items) if item.position not in done), None)]
            write_whole(self._output, (to_json(done[item.position]) for item in finished))
            if len(finished) == len(done):  # Otherwise it holds rows of a longer, stopped run.
                self._partial.unlink()
        return [done[item.position] for item in wanted]

    def _recover(self) -> dict[Position, Result]:
        kept = [path for path in (self._output, self._partial) if path.exists() and path.stat().st_size]
        if not kept:
            return {}
        self._check_manifest(kept[0])
        stored = read_results(self._output) if self._output in kept else []
        done = {item.position: result for item, result in zip(self._items, stored, strict=False)}
        if len(stored) > len(done) or any(
            to_json(result.input) != to_json(item.row.columns)
            for item, result in zip(self._items, stored, strict=False)
        ):
            raise UsageError(f"{self._output} was edited since it was written. Move it away, or choose another file.")
        if self._partial in kept:
            whole, end, _ = self._partial.read_bytes().rpartition(b"\n")
            os.truncate(self._partial, len(whole + end))  # A last line without its end was torn by a crash.
            try:
                entries = [json.loads(line) for line in whole.splitlines()]
                done |= {tuple(entry["position"]): Result.model_validate(entry) for entry in entries}
            except (ValueError, KeyError, TypeError) as error:
                raise UsageError(
                    f"{self._partial} is damaged. Delete it: its paid replies are in the cache."
                ) from error
        return done

    def _check_manifest(self, kept: Path) -> None:
        fix = "Choose another output, or delete it to start afresh."
        try:
            manifest: dict[str, Any] = json.loads(self._manifest.read_bytes())
            newer = manifest["format_version"] > FORMAT_VERSION
        except (OSError, ValueError, KeyError, TypeError):
            raise UsageError(f"{kept} exists, and no manifest shows it to be this run's. {fix}") from None
        if newer:
            raise UsageError(f"{kept} was written by a newer Veridic. Upgrade, or choose another output.")
        if changed := [name for name, value in self._identity.items() if manifest.get(name) != value]:
            raise UsageError(f"{kept} holds a run that differs in its {', '.join(changed)}. {fix}")
