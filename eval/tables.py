"""Scores as terminal tables."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from veridic.eval.comparison import Comparison, Scored
from veridic.eval.layout import Column, Grid, figures, label, p_text, sections
from veridic.metrics.intervals import Estimate

_NAME_WIDTH = 30
_GAP = 2


def print_tables(scored: Sequence[Scored], comparisons: Sequence[Comparison], console: Console) -> None:
    """Print each benchmark's scores, groups, paired tests and notes. A wide table goes on below itself."""
    for section in sections(scored, comparisons):
        console.print()
        console.print(_text(section.benchmark, "bold").append("  value [95% interval]", "not bold dim"))
        for grid in [section.scores, *section.groups, section.details]:
            for table in _tables(grid, console.width):
                console.print(table)
                console.print()
        if section.comparisons:
            console.print(_paired(section.comparisons))
            console.print()
        for note in section.notes:
            console.print(_text(f"Note: {note}"))


def _text(text: str, style: str = "") -> Text:
    """Text that Rich takes literally, without the control characters that a terminal would obey."""
    return Text("".join(char if char.isprintable() else " " for char in text), style=style)


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))


def _cell(estimate: Estimate | None, *, with_n: bool, sign: str = "") -> Text:
    if estimate is None:
        return Text("–")
    value, low, high = figures(estimate, sign)
    return Text.assemble(value, (f" [{low}, {high}]" + (f" n={estimate.n:,}" if with_n else ""), "dim"))


def _tables(grid: Grid, width: int) -> Iterator[Table]:
    """The grid in as many tables as it takes to fit `width` without breaking a figure."""
    names = [_text(line.name, "italic" if line.baseline else "") for line in grid.lines]
    name_width = min(_NAME_WIDTH, max(17, *map(cell_len, (line.name for line in grid.lines))))
    parts: list[list[tuple[Column, list[Text], int]]] = []
    room = 0
    for column in grid.columns:
        cells = [_cell(cell, with_n=column.n is None) for cell in column.cells]
        needed = max(cell.cell_len for cell in cells)
        if needed + _GAP > room:
            parts.append([])
            room = width - name_width
        parts[-1].append((column, cells, needed))
        room -= needed + _GAP
    for part in parts:
        table = _table()
        table.add_column(_text(grid.title), width=name_width, overflow="fold")
        for column, _, needed in part:
            heading = _text(column.name).append(f"\nn={column.n:,}" if column.n else "", "not bold dim")
            table.add_column(heading, width=needed, overflow="fold")
        for name, *cells in zip(names, *(cells for _, cells, _ in part), strict=True):
            table.add_row(name, *cells)
        yield table


def _paired(comparisons: Sequence[Comparison]) -> Table:
    table = _table()
    table.add_column("paired tests", overflow="fold")
    table.add_column("metric", overflow="fold")
    for heading in ("difference", "n", "p", "t-test p"):
        table.add_column(heading, no_wrap=True)
    for pair in comparisons:
        table.add_row(
            _text(f"{pair.first} − {pair.second}"),
            _text(label(pair.metric)),
            _cell(pair.difference, with_n=False, sign="+"),
            f"{pair.n:,}",
            p_text(pair.p_value),
            p_text(pair.t_p_value),
        )
    return table
