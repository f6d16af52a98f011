"""An xlsx workbook's rows. A cell gives its value, whatever format it is shown in."""

import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook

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
            yield from _rows(CalamineWorkbook.from_filelike(file), sheet, columns, where)
    except (zipfile.BadZipFile, CalamineError) as error:
        raise UsageError(f"{where} is not an xlsx workbook, or is damaged: {error}.") from None


def _rows(book: Any, sheet: str | None, columns: Columns, where: object) -> Iterator[Row]:
    if sheet is not None and sheet not in book.sheet_names:
        raise UsageError(f"{where} has no sheet {sheet!r}. It has: {', '.join(book.sheet_names)}.")
    sheets = {name: book.get_sheet_by_name(name) for name in ([sheet] if sheet else book.sheet_names)}
    headers = {name: header_in([*islice(_lines(each), HEADER_WITHIN)], columns) for name, each in sheets.items()}
    ranked = {name: found for name, found in headers.items() if found}
    if len(fitting := [name for name, (_, line) in ranked.items() if not columns.lacking(line[1])]) > 1:
        raise UsageError(f"Several sheets of {where} have these columns: {', '.join(fitting)}. Name one with --sheet.")
    if ranked:
        best = max(ranked, key=lambda name: ranked[name][0])
        yield from rows_under(ranked[best][1], _lines(sheets[best]), columns, where)


def _lines(sheet: Any) -> Iterator[Line]:
    """A cell that is merged down over several rows belongs to each."""
    merged, above = defaultdict(list), list[str]()
    for (top, column), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in range(top + 1, min(bottom, sheet.total_height) + 1):
            merged[row].append(column - sheet.start[1])
    for row, values in enumerate(sheet.iter_rows() if sheet.height else ()):
        cells = [*map(_text, values)]
        for column in (column for column in merged.get(row, ()) if 0 <= column < len(cells) and any(cells)):
            cells[column] = above[column]
        yield row + 1, (above := cells)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"  # The digits that a spreadsheet shows.
    if isinstance(value, bool):
        return str(value).upper()
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)
