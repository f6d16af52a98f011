"""Rows on their way in, and results on their way out, as JSON Lines."""

import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from veridic.errors import RowError, UsageError
from veridic.evidence.decoding import read_text
from veridic.inputs import Inputs
from veridic.types import Result

# Legal in JSON, but a terminal obeys the first kind, line readers split at the second, and UTF-8 lacks the third.
_AWKWARD = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True)
class Row:
    columns: Mapping[str, Any]
    line: int | None = None
    fault: str | None = None  # Why the row could not be read at all.
    repeat: int = 0  # Each repeat of a row draws its own samples.


@dataclass(frozen=True)
class Item:
    """What one result is made from: a row, and for `stance` one of its targets."""

    position: tuple[int, int]  # The row's number from 1, and the target's from 0. Users' ids may repeat.
    row: Row
    inputs: Inputs | RowError
    target: str | None


def items_of(rows: Iterable[Row], inputs: type[Inputs]) -> list[Item]:
    items = []
    for number, row in enumerate(rows, 1):
        for part, columns in enumerate(inputs.split(row.columns)):
            checked: Inputs | RowError
            try:
                checked = RowError("input", row.fault) if row.fault else inputs.read(columns)
            except RowError as error:
                checked = error
            if isinstance(checked, RowError) and row.line:
                checked = RowError("input", f"Line {row.line}: {checked}")
            items.append(Item((number, part), row, checked, getattr(checked, "target", None)))
    return items


def require_runnable(items: list[Item], where: object) -> None:
    """A fault in every row is the file's fault, and nothing should run."""
    if not items:
        raise UsageError(f"{where} has no rows. Write one JSON object on each line.")
    if all(isinstance(item.inputs, RowError) for item in items):
        raise UsageError(f"No row of {where} can be run. {items[0].inputs}")


def read_rows(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows of a JSON Lines file. A line that is not an object becomes a row with a fault, and keeps its text."""
    rows = []
    for number, line in enumerate(read_text(path, encoding).split("\n"), 1):
        if not line.strip():
            continue
        try:
            columns = json.loads(line, parse_constant=lambda _: None)  # Data frames write NaN for an empty cell.
        except (ValueError, RecursionError):
            columns = None
        if isinstance(columns, dict):
            rows.append(Row(columns, number))
        else:
            rows.append(Row({"line": line}, number, "Not a JSON object. Write one JSON object on each line."))
    return rows


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_plain)
    return _AWKWARD.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return dict(value)
    return vars(value) if hasattr(value, "page_content") else str(value)


def read_results(path: Path) -> list[Result]:
    try:
        with path.open(encoding="utf-8", newline="\n") as lines:
            return [Result.model_validate(json.loads(line)) for line in lines]
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is not a readable results file. Move it away, or choose another.") from error
