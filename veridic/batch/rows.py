"""Rows on their way in: a user's columns, and the checked inputs made from them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

from veridic.errors import RowError, UsageError
from veridic.inputs import Inputs
from veridic.jobs import Job
from veridic.types import by_fields


@dataclass(frozen=True)
class Row:
    columns: Mapping[str, Any]  # The user's own.
    line: int | None = None
    fault: str | None = None  # Why the row could not be read at all.
    repeat: int = 0  # Each repeat of a row draws its own samples.
    mapped: Mapping[str, str | None] = field(default_factory=dict)  # The fields whose columns have other names.
    fixed: Mapping[str, Any] = field(default_factory=dict)  # Fields that were given for the whole file.

    @property
    def values(self) -> dict[str, Any]:
        """Its columns, with each field under its own name."""
        return {**by_fields(self.columns, self.mapped), **self.fixed}


@dataclass(frozen=True)
class Item:
    """What one result is made from: a row, and for `stance` one of its targets."""

    position: tuple[int, int]  # The row's number from 1, and the target's from 0. Users' ids may repeat.
    row: Row
    inputs: Inputs | RowError
    target: str | None
    retry: int = 0  # Each has replies of its own, in every cache.


@dataclass(frozen=True)
class Items:
    """Made anew on each pass over `rows`."""

    rows: Iterable[Row]
    inputs: type[Inputs]
    skips_blank: bool = False  # Such a row keeps its number.

    def blank_within(self, limit: int | None) -> int:
        return sum(map(self._is_skipped, islice(self.rows, limit))) if self.inputs.may_be_blank else 0

    def _is_skipped(self, row: Row) -> bool:
        if not (self.skips_blank and (name := self.inputs.may_be_blank)) or row.fault:
            return False
        text = row.values.get(name, False)
        return text is None or (isinstance(text, str) and not text.strip())

    def __iter__(self) -> Iterator[Item]:
        for number, row in enumerate(self.rows, 1):
            if self._is_skipped(row):
                continue
            for part, columns in enumerate(self.inputs.split(row.values)):
                checked: Inputs | RowError
                try:
                    checked = RowError("input", row.fault) if row.fault else self.inputs.read(columns)
                except RowError as error:
                    checked = error
                if isinstance(checked, RowError) and row.line:
                    checked = RowError("input", f"Line {row.line}: {checked}")
                target = getattr(checked, "target", "target" in self.inputs.model_fields and columns.get("target"))
                yield Item((number, part), row, checked, target if isinstance(target, str) else None)


def items_of(rows: Iterable[Row], inputs: type[Inputs]) -> list[Item]:
    return list(Items(rows, inputs))


def within(items: Iterable[Item], limit: int | None) -> Iterator[Item]:
    return takewhile(lambda item: limit is None or item.position[0] <= limit, items)


def require_runnable(items: Iterable[Item], where: object) -> None:
    """A fault in every row is the file's fault, and nothing should run."""
    if not (first := next(iter(items), None)):
        raise UsageError(f"{where} has no rows.")
    if all(isinstance(item.inputs, RowError) for item in items):
        raise UsageError(f"No row of {where} can be run. {first.inputs}")


def label_of(fields: Mapping[str, Any], job: Job) -> str:
    given = fields.get("label")
    label = "" if given is None else str(given).strip().lower().removesuffix(".0")
    if not label and fields.get("reference") not in (None, "", []):
        return job.verdict_of_reference
    return job.spellings.get(label.replace("_", " "), label)


def checked_label(row: Row, job: Job, path: object) -> str:
    """The row's gold verdict, or nothing if it has none."""
    label = label_of(row.columns, job)
    if label and label not in job.labels:
        raise UsageError(f"{path}, line {row.line}: label {label!r} is not one of {', '.join(job.labels)}.")
    if label and len(job.inputs.split(row.columns)) > 1:
        raise UsageError(f"{path}, line {row.line}: one label for several targets. Write a row for each.")
    return label
