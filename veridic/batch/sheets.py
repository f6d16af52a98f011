"""Writing a table as CSV, TSV or xlsx. Text stays text, and whole."""

import csv
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from veridic.batch.reading.cells import guarded
from veridic.errors import UsageError

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_XLSX_ROWS, _XLSX_CELL = 1_048_575, 32_767

Table = Iterable[list[Any]]  # The header first. It may be passed over twice.


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (*_SEPARATORS, ".xlsx")


def check_rows(path: Path, rows: int) -> None:
    if path.suffix.lower() == ".xlsx" and rows > _XLSX_ROWS:
        raise UsageError(f"An xlsx sheet holds {_XLSX_ROWS:,} rows, and there are {rows:,}. Write CSV.")


def write_table(path: Path, suffix: str, table: Table, summary: Sequence[list[Any]] = ()) -> None:
    """A workbook has `summary` as a second sheet, whose fractions are shares."""
    if separator := _SEPARATORS.get(suffix.lower()):
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # Without the mark, Excel guesses a code page.
            lines = ([guarded(cell) if isinstance(cell, str) else cell for cell in line] for line in _cells(table))
            csv.writer(file, delimiter=separator).writerows(lines)
    else:
        _write_workbook(path, table, summary)


def _cells(table: Table) -> Iterator[list[Any]]:
    def cell(value: Any) -> Any:
        is_exact = isinstance(value, int | float) and abs(value) < 1e15  # A spreadsheet keeps 15 digits.
        if value is None or is_exact:
            return value
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        return text.encode(errors="backslashreplace").decode()

    return ([*map(cell, line)] for line in table)


def _write_workbook(path: Path, table: Table, summary: Sequence[list[Any]]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    check_rows(path, len(summary) - 1)
    try:
        with Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
            _write_sheet(book, "results", table)
            if summary:
                _write_sheet(book, "summary", summary, book.add_format({"num_format": "0.0%"}))
    except FileCreateError as error:
        raise error.args[0] from None


def _write_sheet(book: Any, name: str, table: Table, fraction: Any = None) -> None:
    """Text that is too long for a cell goes on in columns of its own, which are joined again when the file is read."""
    widths: list[int] = []
    for line in _cells(table):
        needs = [len(_pieces(cell)) for cell in line]
        widths = [*map(max, widths, needs)] if widths else needs
    sheet, bold = book.add_worksheet(name), book.add_format({"bold": True})
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, sum(widths) - 1, 24)
    for row, line in enumerate(_cells(table)):
        start = 0
        for cell, width in zip(line, widths, strict=True):
            pieces = _pieces(cell) if row else [cell, *(f"{cell} (continued {n})" for n in range(1, width))]
            for column, piece in enumerate(pieces, start):
                write = sheet.write_string if isinstance(piece, str) else sheet.write
                write(row, column, piece, bold if not row else fraction if isinstance(piece, float) else None)
            start += width


def _pieces(cell: Any) -> list[Any]:
    if not isinstance(cell, str):
        return [cell]
    size = _XLSX_CELL if len(cell.encode("utf-16-le")) == 2 * len(cell) else _XLSX_CELL // 2  # An emoji counts twice.
    return [cell[n * size : (n + 1) * size] for n in range(math.ceil(len(cell) / size))] or [None]
