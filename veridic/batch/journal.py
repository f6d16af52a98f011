"""A run that writes a results file, and goes on from where it stopped.

RESULTS.partial gains a line as each row finishes. RESULTS appears by an atomic rename before the journal goes. If it is
a table, the whole results are beside it in RESULTS.jsonl. Only each result's place in these files is held in memory.
"""

import json
import logging
import os
from array import array
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from veridic.batch.manifest import AFRESH, input_hash, manifest_beside, manifest_of, store_manifest
from veridic.batch.results import each_result, to_json
from veridic.batch.rows import Item, within
from veridic.batch.runner import Runner
from veridic.batch.sheets import check_rows, is_table, write_table
from veridic.batch.tables import ResultTable
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.files import beside, digest_of, drafted, writing
from veridic.models.faults import BAD_REPLIES, PASSING_FAULTS
from veridic.types import Result

log = logging.getLogger(__name__)

Summary = Callable[[Iterable[Result]], list[list[Any]]]  # A workbook's second sheet, from all results.
Progress = Callable[[int, int], None]  # Told how many results are done, and how many there will be.


def run_to_file(
    runner: Runner,
    items: list[Item],
    output: Path,
    limit: int | None,
    progress: Progress,
    retry: Collection[str] = (),
    force: bool = False,
) -> list[Result]:
    return list(Journal(runner, items, output, force).run(limit, progress, retry, PASSING_FAULTS))


def whole_results(output: Path) -> Path:
    return beside(output, "jsonl") if is_table(output) else output


class Journal:
    """`items` are passed over several times. With `force`, what this run cannot go on from is replaced."""

    def __init__(
        self, runner: Runner, items: Iterable[Item], output: Path, force: bool = False, summary: Summary | None = None
    ) -> None:
        self._summary = summary if output.suffix.lower() == ".xlsx" else None
        self._runner, self._items, self._output, self._force = runner, items, output, force
        self._whole, self._partial = whole_results(output), beside(output, "partial")
        self._keys = array("q")  # Of all items, in order.
        self._manifest: dict[str, Any] = {**runner.identity, "input": input_hash(map(self._listed, items))}
        self._places: dict[int, int] = {}  # Of each stored result: its offset in the journal, or ~ that in the results.
        self._errors: dict[int, str] = {}

    def run(
        self, limit: int | None, progress: Progress, retry: Collection[str] = (), fatal: Collection[str] = ()
    ) -> Iterator[Result]:
        """The results of the first `limit` rows, in order. The output also keeps any later rows that it already had.

        Stored errors of the kinds in `retry` are run again. `fatal` is as in `Runner.run`.
        """
        with writing(self._output):
            self._recover_or_replace()
            total = len(self._keys) if limit is None else bisect_left(self._keys, _key(limit + 1, 0))
            left = sum(self._is_open(key, retry) for key in islice(self._keys, total))
            check_rows(self._output, total)
            progress(total - left, total)
            if left:
                self._check_table()
                redone = any(kind in retry and kind in BAD_REPLIES for kind in self._errors.values())
                retries = self._manifest.get("retries", 0) + redone
                self._note(limit=limit, retries=retries, map=dict(self._runner.settings.map))
                for done in self._journalled(within(self._items, limit), retry, fatal):
                    progress(total - left + done, total)
            self._finish()
        return islice(each_result(self._whole), total)

    def _listed(self, item: Item) -> Item:
        self._keys.append(_key(*item.position))
        return item

    def _is_open(self, key: int, retry: Collection[str]) -> bool:
        return key not in self._places or self._errors.get(key) in retry

    def _journalled(self, items: Iterable[Item], retry: Collection[str], fatal: Collection[str]) -> Iterator[int]:
        def afresh(item: Item) -> Item:  # After other faults, the replies that the row did get are still good.
            is_bad = self._errors.get(_key(*item.position)) in BAD_REPLIES
            return replace(item, retry=self._manifest["retries"]) if is_bad else item

        waiting = (afresh(item) for item in items if self._is_open(_key(*item.position), retry))
        with self._partial.open("ab") as journal:
            for done, (item, result) in enumerate(self._runner.run(waiting, fatal), 1):
                self._places[_key(*item.position)] = journal.tell()
                journal.write(f"{to_json({'position': item.position, **result.model_dump()})}\n".encode())
                journal.flush()
                yield done

    def _finish(self) -> None:
        is_new = self._partial.exists()
        if is_new:
            self._check_table()
            written = self._put_in_order()
        if is_table(self._output):
            self._write_table(is_new)
        if is_new and written == len(self._places):  # Otherwise it holds rows of a longer, stopped run.
            self._partial.unlink()

    def _write_table(self, is_new: bool) -> None:
        summary = self._summary(each_result(self._whole)) if self._summary else []
        facts = {"summary": digest(summary)} if summary else {}
        if not is_new and self._output.exists():
            if facts.items() <= self._manifest.items():
                return
            if self._is_edited():
                log.warning("%s was edited since it was written, so its summary sheet is left as it is.", self._output)
                return
        table = ResultTable(self._runner.job, lambda: each_result(self._whole))
        with drafted(self._output) as draft:
            write_table(draft, self._output.suffix, table, summary)
            self._note(tables=[*self._manifest.get("tables", [])[-1:], digest_of(draft)])
        self._note(**facts)

    def _put_in_order(self) -> int:
        """All results up to the first that is missing, and their number."""
        written = 0
        with drafted(self._whole) as draft, ExitStack() as files:
            out, journal = files.enter_context(draft.open("wb")), files.enter_context(self._partial.open("rb"))
            earlier = files.enter_context(self._whole.open("rb")) if self._whole.exists() else journal
            for key in self._keys:
                if (place := self._places.get(key)) is None:
                    break
                if place < 0:
                    earlier.seek(~place)
                    out.write(earlier.readline())
                else:
                    journal.seek(place)
                    out.write(b"{" + journal.readline().partition(b"], ")[2])  # Without its position.
                written += 1
        return written

    def _recover_or_replace(self) -> None:
        own = self._manifest
        try:
            self._recover()
        except UsageError:
            if not self._force:
                raise
            for path in (self._output, self._whole, self._partial, beside(self._output, "manifest.json")):
                path.unlink(missing_ok=True)
            self._manifest, self._places, self._errors = own, {}, {}

    def _recover(self) -> None:
        kept = [path for path in (self._output, self._whole, self._partial) if path.exists() and path.stat().st_size]
        if not kept:
            if (other := beside(self._output, "manifest.json")).exists() and not manifest_beside(self._output):
                raise UsageError(f"{other} is not Veridic's, and would be replaced. {AFRESH}")
            return
        if not self._force:
            self._runner = self._runner.as_begun(manifest_beside(self._output).get("program"))
        identity = {**self._manifest, "program": self._runner.identity["program"]}
        self._manifest = manifest_of(self._output, kept[0], identity)
        if self._whole in kept:
            for (place, line), item in zip(_lines(self._whole), chain(self._items, [None]), strict=False):
                stored = _parsed(line)
                if not (item and stored and to_json(stored.get("input")) == to_json(item.row.columns)):
                    raise UsageError(f"{self._whole} was edited since it was written. {AFRESH}")
                self._keep(item.position, ~place, stored)
        for place, line in _lines(self._partial) if self._partial in kept else ():
            if not line.endswith(b"\n"):  # It was torn by a crash, or by a full disk.
                os.truncate(self._partial, place)
            elif line.startswith(b'{"position": [') and (stored := _parsed(line)):
                self._keep(stored["position"], place, stored)
            else:
                raise UsageError(f"{self._partial} is damaged. Delete it: its paid replies are in the cache.")

    def _keep(self, position: tuple[int, int], place: int, stored: dict[str, Any]) -> None:
        self._places[key := _key(*position)] = place
        self._errors.pop(key, None)
        if error := stored.get("error"):
            self._errors[key] = error["kind"]

    def _is_edited(self) -> bool:
        exists = is_table(self._output) and self._output.exists() and self._output.stat().st_size > 0
        return exists and digest_of(self._output) not in self._manifest.get("tables", [])

    def _check_table(self) -> None:
        if not self._force and self._is_edited():
            fix = "Rename it to keep those changes, and run the same command again, or pass --force."
            raise UsageError(f"{self._output} was edited since it was written, and would be replaced. {fix}")

    def _note(self, **facts: Any) -> None:
        self._manifest |= facts
        store_manifest(self._output, self._manifest)


def _key(row: int, part: int) -> int:
    return row << 24 | part  # A tuple would take three times the memory.


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        place = 0
        for line in file:
            yield place, line
            place += len(line)


def _parsed(line: bytes) -> dict[str, Any] | None:
    try:
        stored = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return stored if isinstance(stored, dict) and line.endswith(b"\n") else None
