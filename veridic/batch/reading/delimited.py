"""CSV, TSV and other delimited text. The separator is detected."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from veridic.batch.reading.cells import unguarded
from veridic.batch.reading.columns import Columns
from veridic.batch.reading.grids import HEADER_WITHIN, Line, header_in, rows_under
from veridic.batch.rows import Row
from veridic.errors import UsageError
from veridic.limits import ROW_CHARACTERS

_SEPARATORS = ",;\t|"
_NONE = "\0"  # In a file of one column, a comma is text.


def delimited_rows(text: Callable[[], Iterable[str]], columns: Columns, where: object) -> Iterator[Row]:
    """`text` gives the file's lines, each time it is called."""
    csv.field_size_limit(max(csv.field_size_limit(), ROW_CHARACTERS))
    head, found = list(islice(text(), HEADER_WITHIN)), []
    for separator in _SEPARATORS:
        lines: list[Line] = []
        with suppress(csv.Error):
            lines.extend(_lines(csv.reader(head, delimiter=separator, skipinitialspace=True)))
        if ranked := header_in(lines, columns):
            found.append((*ranked, separator))
    if not found:
        return
    _, header, separator = max(found, key=lambda each: each[0])
    dialect: dict[str, Any] = {"delimiter": separator if len(header[1]) > 1 else _NONE, "strict": True}
    dialect["skipinitialspace"] = f"{separator} " in head[header[0] - 1]
    if dialect["delimiter"] in (_NONE, "\t") and _is_unquoted(text, header[0], dialect):
        dialect["quoting"] = csv.QUOTE_NONE
    # Some programs end every row, but not the header, with a separator. If only some rows are wider, those are faulty.
    widths = [len(cells) for _, cells in islice(_checked(text(), header[0], dialect, where), 1, HEADER_WITHIN) if cells]
    widest = max(len(header[1]), min(widths, default=0))
    lines_below: Iterable[Line] = _checked(text(), header[0], dialect, where)
    if _is_ours(header[1]):  # Only in our own files is a leading apostrophe a guard against formulas.
        header, lines_below = _unguarded(header), map(_unguarded, lines_below)
    yield from rows_under(header, lines_below, columns, where, widest)


def _is_ours(names: list[str]) -> bool:
    """Whether Veridic wrote this header, for a table of results or a sample to check."""
    return "veridic_result" in names or {"verdict", "error"} <= {name.rpartition("veridic_")[2] for name in names}


def _unguarded(line: Line) -> Line:
    return line[0], list(map(unguarded, line[1]))


def _without_padding(lines: Iterable[str], separator: str) -> Iterator[str]:
    """Spaces outside a quoted cell's quotes are no part of it. A cell may go on over several lines."""
    mark = re.escape(separator)
    cell, is_open = re.compile(rf"""(?<![^{mark}]) *+("(?:[^"]++|"")*+)(?:(") *+(?![^{mark}\r\n])|\Z)"""), False
    for line in lines:
        if '"' in line:
            text, skipped = '"' * is_open + line, int(is_open)
            is_open = any(found[2] is None for found in cell.finditer(text))
            line = cell.sub(r"\1\2", text)[skipped:]
        yield line


def _lines(reader: Any, skipped: int = 0) -> Iterator[Line]:
    start = 1
    for cells in reader:
        yield skipped + start, cells
        start = reader.line_num + 1


def _checked(text: Iterable[str], first: int, dialect: dict[str, Any], where: object) -> Iterator[Line]:
    """The lines from `first` on. An unclosed quote is refused, since it hides where the later rows begin."""
    lines: Iterable[str] = islice(text, first - 1, None)
    lines = lines if "quoting" in dialect else _without_padding(lines, dialect["delimiter"])
    reader, start = csv.reader(lines, **dialect), first
    try:
        for line in _lines(reader, first - 1):
            yield line
            start = first + reader.line_num
    except csv.Error as error:
        cause = f"A cell is longer than {ROW_CHARACTERS:,} characters, or a" if "limit" in str(error) else "A"
        fix = 'Put quotes around the whole cell, and write each quote inside it as "".'
        raise UsageError(f"{where}, line {start}: {cause} quote is not closed at the end of its cell. {fix}") from None


def _is_unquoted(text: Callable[[], Iterable[str]], first: int, dialect: dict[str, Any]) -> bool:
    """Whether quotation marks are plain text here. Many programs write TSV without quoting its cells."""
    try:
        spanning = sum("\n" in cell for _, cells in _checked(text(), first, dialect, "") for cell in cells)
    except UsageError:
        return all(line.count('"') % 2 == 0 for line in text())
    if not spanning:
        return False
    # Each line is a whole row by itself, so the quotes at two cells' ends only happen to pair.
    tabs = {line.count("\t") for line in islice(text(), first - 1, None) if line.strip()}
    return len(tabs) == 1 and tabs != {0}
