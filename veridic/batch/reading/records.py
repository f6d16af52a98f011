"""Formats in which each value comes with its column's name: JSON Lines, JSON, Parquet, data sets and data frames."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from veridic.batch.reading.cells import LIST_FIELDS, listed
from veridic.batch.reading.columns import Columns
from veridic.batch.reading.layouts import at, flattened, rows_in
from veridic.batch.rows import Row
from veridic.errors import UsageError
from veridic.limits import ROW_DEPTH, TOO_DEEP, is_too_deep

_NOT_AN_OBJECT = "Not a JSON object. Write one JSON object on each line."
_NOT_A_ROW = "A row must be a dict of input columns."
_TEXT_FIELDS = ("question", "answer", "reference", "text", "target")


class _Typed(float):
    """A number that remembers how it was written, since an answer of 1.50 is not one of 1.5."""

    written: str


def _typed(written: str) -> _Typed | str:
    number = _Typed(written)
    number.written = written
    return number if math.isfinite(number) else written


_DECODER = json.JSONDecoder(parse_float=_typed, parse_constant=lambda _: None)  # pandas writes NaN for an empty cell.


def json_lines(text: Iterable[str], columns: Columns | None = None) -> Iterator[Row]:
    """A line that is not an object becomes a row with a fault, and keeps its text."""
    for number, line in enumerate(text, 1):
        if not line.strip():
            continue
        try:
            record = _DECODER.decode(line.lstrip("\ufeff"))  # Joined files have byte order marks inside.
            is_deep = line.count("[") + line.count("{") > ROW_DEPTH and is_too_deep(record)
        except (ValueError, RecursionError) as error:
            record, is_deep = None, isinstance(error, RecursionError)
        if is_deep or not isinstance(record, dict):
            yield Row({"line": line.rstrip("\r\n")}, number, TOO_DEEP if is_deep else _NOT_AN_OBJECT)
        elif columns:
            yield from _rows(record, number, columns)
        else:
            yield Row(record, number)


def json_rows(text: str, columns: Columns, where: object) -> Iterator[Row]:
    """Reads a list of objects, bare or wrapped in an object; one object; or any pandas `orient` but `values`."""
    try:
        whole = _DECODER.decode(text)
    except (ValueError, RecursionError) as error:
        cause = TOO_DEEP if isinstance(error, RecursionError) else f"{error}."
        raise UsageError(f"{where} is not valid JSON: {cause}") from None
    if columns.rows_at and not isinstance(whole := at(columns.rows_at, whole), list):
        raise UsageError(f"--map: {where} has no list of rows at {columns.rows_at!r}.")
    if isinstance(whole, dict) and all(isinstance(whole.get(name), list) for name in ("columns", "data")):
        whole = [
            dict(zip(map(str, whole["columns"]), each, strict=False)) if isinstance(each, list) else each
            for each in whole["data"]
        ]
    if isinstance(whole, dict) and (wrapped := rows_in(whole, columns)) is not None:
        whole = wrapped
    if isinstance(whole, dict) and columns.lacking(flattened(whole, columns)):
        tables = {name: each for name, each in whole.items() if isinstance(each, list) and each}
        tables = {name: each for name, each in tables.items() if isinstance(each[0], dict)}
        if len(fitting := [name for name, each in tables.items() if not columns.lacking(each[0])]) > 1:
            raise UsageError(f"{where} has several lists of rows: {', '.join(fitting)}. Save one list in a file.")
        whole = tables[[*fitting, *tables][0]] if tables else whole
    return record_rows(_transposed(whole) if isinstance(whole, dict) else whole, columns)


def _transposed(whole: dict[str, Any]) -> list[Any]:
    values = list(whole.values())
    if all(isinstance(each, dict) and each.keys() == values[0].keys() for each in values):
        values = [list(each.values()) for each in values]
    if all(isinstance(each, list) and len(each) == len(values[0]) for each in values):
        return [dict(zip(whole, cells, strict=True)) for cells in zip(*values, strict=True)]
    return [whole]


def record_rows(records: Any, columns: Columns) -> Iterator[Row]:
    """From dicts, or a data frame of pandas, Polars or Arrow."""
    if hasattr(records, "iloc"):
        frame = records.astype(object).where(records.notna(), None)
        records = ({str(name): cell for name, cell in row.items()} for row in frame.to_dict("records"))
    elif convert := getattr(records, "to_dicts", None) or getattr(records, "to_pylist", None):
        records = convert()
    for record in records:
        if not isinstance(record, Mapping):
            yield Row({"row": str(record)[:1000]}, fault=_NOT_A_ROW)
        elif is_too_deep(record):
            yield Row({}, fault=TOO_DEEP)
        else:
            yield from _rows(_plain(dict(record)), None, columns)


def _plain(value: Any) -> Any:
    """Without NumPy's types, and without the NaN of an empty cell, which JSON lacks."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_plain, value)]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _rows(record: dict[str, Any], line: int | None, columns: Columns) -> Iterator[Row]:
    for each in rows_in(record, columns) or [record]:
        yield _row(each, line, columns) if isinstance(each, dict) else Row({"row": str(each)[:1000]}, line, _NOT_A_ROW)


def _row(record: dict[str, Any], line: int | None, columns: Columns) -> Row:
    """As in a CSV file, a list may be written as text, and a null context is an empty one."""
    holders = columns.holders(record := flattened(record, columns))
    for field in LIST_FIELDS:
        for name in (name for name in holders.get(field, ()) if isinstance(record[name], str)):
            record[name] = listed(record[name], field, name)
    if "context" in holders and all(record[name] is None for name in holders["context"]):
        record[holders["context"][0]] = []
    for name in (name for field in _TEXT_FIELDS for name in holders.get(field, ())):
        record[name] = record[name].written if isinstance(record[name], _Typed) else record[name]
    return columns.row(record, line)


def parquet_rows(path: Path, columns: Columns, where: object) -> Iterator[Row]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            if not any(pyarrow.types.is_nested(each) for each in file.schema_arrow.types):
                columns.require(file.schema_arrow.names, where)
            for batch in file.iter_batches(256):
                yield from record_rows(batch, columns)
    except (pyarrow.ArrowException, OSError) as error:
        raise UsageError(f"{where} is not a Parquet file, or is damaged: {str(error).splitlines()[0]}") from None


def dataset_named(name: str) -> Any:
    """`OWNER/NAME[:CONFIG][@SPLIT]` from Hugging Face. A folder may stand in place of the name."""
    import datasets

    rest, _, split = name.partition("@")
    path, _, config = (rest, "", "") if Path(rest).is_dir() else rest.partition(":")
    is_saved = any(Path(path, each).exists() for each in ("state.json", "dataset_dict.json"))
    try:
        found = datasets.load_from_disk(path) if is_saved else datasets.load_dataset(path, config or None)
    except Exception as error:  # noqa: BLE001 - it raises the errors of several libraries, with no common base
        raise UsageError(f"Cannot load the data set {path}: {' '.join(str(error).split())[:300]}") from None
    if not isinstance(found, dict):
        return found
    if split not in found and (split or len(found) > 1):
        raise UsageError(f"Name a split of {path}, as in hf:{rest}@{next(iter(found))}. It has: {', '.join(found)}.")
    return found[split or next(iter(found))]
