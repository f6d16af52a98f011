"""An xlsx workbook's rows. A cell is what the sheet shows. calamine reads the sheets, and excelize applies formats."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import excelize
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from veridic.batch.reading.columns import Columns
from veridic.batch.reading.grids import HEADER_WITHIN, Line, header_in, rows_under
from veridic.batch.rows import Row
from veridic.errors import UsageError
from veridic.limits import WHOLE_FILE_BYTES


def workbook_rows(path: Path, sheet: str | None, columns: Columns, where: object) -> Iterator[Row]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > WHOLE_FILE_BYTES:
                raise UsageError(f"{where} unpacks to more than {WHOLE_FILE_BYTES / 1e9:g} GB. Save it as CSV.")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        if sheet is not None and sheet not in book.sheet_names:
            raise UsageError(f"{where} has no sheet {sheet!r}. It has: {', '.join(book.sheet_names)}.")
        yield from _rows(
            {name: book.get_sheet_by_name(name) for name in ([sheet] if sheet else visible)}, path, columns, where
        )
    except (zipfile.BadZipFile, CalamineError, RuntimeError) as error:
        raise UsageError(f"{where} is not an xlsx workbook, or is damaged: {error}.") from None


def _rows(sheets: dict[str, Any], path: Path, columns: Columns, where: object) -> Iterator[Row]:
    headers = {name: header_in([*islice(_lines(each), HEADER_WITHIN)], columns) for name, each in sheets.items()}
    ranked = {name: found for name, found in headers.items() if found}
    if len(fitting := [name for name, (_, line) in ranked.items() if not columns.lacking(line[1])]) > 1:
        raise UsageError(f"Several sheets of {where} have these columns: {', '.join(fitting)}. Name one with --sheet.")
    if ranked:
        best = max(ranked, key=lambda name: ranked[name][0])
        header, lines = ranked[best][1], _lines(sheets[best], _shown(path, sheets[best]))
        yield from rows_under(header, lines, columns, where)


def _lines(sheet: Any, shown: Sequence[Sequence[str]] = ()) -> Iterator[Line]:
    """A cell that is merged down over several rows belongs to each."""
    merged, above = defaultdict(list), list[str]()
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in range(top + 1, min(bottom, sheet.total_height) + 1):
            merged[row].append(column - sheet.start[1])
    for row, values in enumerate(sheet.iter_rows() if sheet.height else ()):
        formatted = chain(shown[row][sheet.start[1] :] if row < len(shown) else (), repeat(""))
        cells = [*map(_text, values, formatted)]
        for column in (column for column in merged.get(row, ()) if 0 <= column < len(cells) and any(cells)):
            cells[column] = above[column]
        yield row + 1, (above := cells)


def _shown(path: Path, sheet: Any) -> list[list[str]]:
    """The cells as Excel formats them, or nothing if all are text. A locale's short date becomes yyyy-mm-dd."""
    if all(isinstance(value, str) for values in sheet.iter_rows() for value in values):
        return []
    dates = excelize.Options(short_date_pattern="yyyy-mm-dd")
    with closing(excelize.open_reader(path.read_bytes(), dates)) as book:
        return list(book.get_rows(sheet.name))


def _text(value: Any, shown: str) -> str:
    if isinstance(value, float) and value.is_integer() and (not shown or "E+" in shown):
        return str(int(value))  # A long id keeps its digits.
    return value if isinstance(value, str) else shown.strip() or str(value)
