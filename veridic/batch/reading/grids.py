"""Lines of cells as rows: finding the header, and reading what is under it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

from veridic.batch.reading.cells import CONTINUED, LIST_FIELDS, listed
from veridic.batch.reading.columns import Columns, plain
from veridic.batch.rows import Row
from veridic.errors import UsageError

HEADER_WITHIN = 30  # The header is sought in this many lines, since a title and notes may stand above it.
_LONGEST_NAME = 500
_QUALTRICS = ("startdate", "recordeddate", "responseid")
Line = tuple[int, list[str]]  # Its number, and its cells.


def header_in(lines: Sequence[Line], columns: Columns) -> tuple[tuple[int, ...], Line] | None:
    """The likeliest header, after its rank. The first line that names every required field ranks highest."""

    def rank(number: int, cells: list[str]) -> tuple[int, ...]:
        names = [cell for cell in cells if len(cell) < _LONGEST_NAME]
        suffices = not columns.lacking(names)
        return suffices, len(columns.holders(names)), -number * suffices, sum(bool(cell.strip()) for cell in cells)

    ranked = ((rank(*line), line) for line in lines if any(cell.strip() for cell in line[1]))
    return max(ranked, key=lambda pair: pair[0], default=None)


def rows_under(header: Line, lines: Iterable[Line], columns: Columns, where: object, widest: int = 0) -> Iterator[Row]:
    """With `widest`, a line is a faulty row if it has more cells than that, or text to the right of the header."""
    start, names = header[0], [cell.strip() for cell in header[1]]
    while not names[-1]:
        names.pop()
    keys = [" ".join(name.casefold().split()) for name in names]
    if repeated := next((key for key, count in Counter(keys).items() if key and count > 1), None):
        raise UsageError(f"{where}, line {start}: the header has {repeated!r} twice. Rename one of the columns.")
    columns.require([name for name in names if name], where)
    holders, bare = columns.holders(names), list(map(plain, names))
    for number, cells in lines:
        if number <= start or not any(cell.strip() for cell in cells):
            continue
        if number == start + 1 and _is_qualtrics(bare, cells):
            continue
        if number <= start + 2 and any(cell.startswith('{"ImportId":') for cell in cells):  # Qualtrics' third header.
            continue
        if len(names) > 1 and all(
            len(cell) < _LONGEST_NAME and plain(cell) == name for cell, name in zip([*cells, ""], bare, strict=False)
        ):
            raise UsageError(f"{where}, line {number}: the header is repeated. If files were joined, delete that line.")
        own = _named(names, cells)
        if widest and (len(cells) > widest or any(cell.strip() for cell in cells[len(header[1]) :])):
            yield Row(own, number, "It has more cells than the header. Quote any text that holds the separator.")
            continue
        for field in LIST_FIELDS:
            for name in (name for name in holders.get(field, ()) if own.get(name) is not None):
                own[name] = listed(own[name], field, name) if own[name].strip() or field == "context" else None
        yield columns.row(own, number)


def _is_qualtrics(names: list[str], cells: list[str]) -> bool:
    """Whether `cells` is Qualtrics' second header, which has "Start Date" under `StartDate`, and the questions."""
    described = [plain(cell) == name for name, cell in zip(names, cells, strict=False) if name in _QUALTRICS]
    return any(described) and list(map(plain, cells[: len(names)])) != names


def _named(names: list[str], cells: list[str]) -> dict[str, Any]:
    """A cell that a short line lacks is None, and one without a header is kept if it holds anything."""
    own: dict[str, Any] = {}
    for place, (name, cell) in enumerate(zip_longest(names, cells), 1):
        if name and (first := CONTINUED.fullmatch(name)) and own.get(first[1]) is not None:
            own[first[1]] += cell or ""
        elif name or cell:
            own[name or f"column {place}"] = cell
    return own
