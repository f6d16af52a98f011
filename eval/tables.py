"""Scores as terminal tables."""

from collections.abc import Iterator, Sequence

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from veridic.eval.comparison import Comparison, Scored
from veridic.eval.layout import Column, Grid, escalation_grids, figures, label, p_text, sections
from veridic.metrics.intervals import Estimate

_NAME_WIDTH = 30
_TITLE_WIDTH = 17
_GAP = 2
_MAX_PAIRS = 15


def print_tables(
    scored: Sequence[Scored], comparisons: Sequence[Comparison], console: Console, grids: Sequence[Grid] = ()
) -> None:
    """Print each benchmark's scores, groups, paired tests and notes, then `grids`. A wide table goes on below."""
    for section in sections(scored, comparisons):
        console.print()
        console.print(
            _text(section.benchmark, "bold").append(_text(f"  {section.ranking}; with 95% intervals", "not bold dim"))
        )
        for grid in [section.scores, *section.groups, *escalation_grids(section), section.details]:
            for table in _tables(grid, console.width):
                console.print(table)
                console.print()
        pairs, best = section.comparisons, section.systems[0].system
        if len(pairs) > _MAX_PAIRS:
            pairs = [pair for pair in pairs if best in (pair.first, pair.second)]
            console.print(_text(f"Of {len(section.comparisons)} pairs, those with {best}; the report has all."))
        for metric in dict.fromkeys(pair.metric for pair in pairs):
            console.print(_text(f"paired tests: first − second in {label(metric)}", "bold"))
            console.print(_paired([pair for pair in pairs if pair.metric == metric]))
            console.print()
        for note in section.notes:
            console.print(_text(f"Note: {note}"))
    for grid in grids:
        for table in _tables(grid, console.width):
            console.print()
            console.print(table)


def _text(text: str, style: str = "") -> Text:
    """Text that Rich takes literally, without the control characters that a terminal would obey."""
    return Text("".join(char if char.isprintable() else " " for char in text), style=style)


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))


def _cell(estimate: Estimate | None, usual_n: int) -> Text:
    if estimate is None:
        return Text("–")
    value, *bounds = figures(estimate)
    low, high = (bound.removeprefix("0") for bound in bounds)
    return Text.assemble(value, (f" {low}–{high}" + ("" if estimate.n == usual_n else f" n={estimate.n:,}"), "dim"))


def _tables(grid: Grid, width: int) -> Iterator[Table]:
    """The grid in as many tables as it takes to fit `width` without breaking a figure."""
    names = [_text(line.name, "italic" if line.baseline else "") for line in grid.lines]
    name_width = min(_NAME_WIDTH, max(_TITLE_WIDTH, *map(cell_len, (line.name for line in grid.lines))))
    parts: list[list[tuple[Column, list[Text], int]]] = []
    room = 0
    for column in grid.columns:
        cells = [_cell(cell, column.n) for cell in column.cells]
        longest_word = max(map(cell_len, column.name.split()), default=0)
        needed = max(min(longest_word, _NAME_WIDTH), *(cell.cell_len for cell in cells))
        if needed + _GAP > room:
            parts.append([])
            room = width - name_width
        parts[-1].append((column, cells, needed))
        room -= needed + _GAP
    for part in parts:
        table = _table()
        table.add_column(_text(grid.title), width=name_width, overflow="fold")
        for column, _, needed in part:
            heading = _text(column.name).append(f"\nn={column.n:,}", "not bold dim")
            table.add_column(heading, width=needed, overflow="fold")
        for name, *cells in zip(names, *(cells for _, cells, _ in part), strict=True):
            table.add_row(name, *cells)
        yield table


def _paired(comparisons: Sequence[Comparison]) -> Table:
    table = _table()
    table.add_column("first", overflow="fold")
    table.add_column("second", overflow="fold")
    for heading in ("difference", "n", "p", "t-test p"):
        table.add_column(heading, no_wrap=True)
    for pair in comparisons:
        table.add_row(
            _text(pair.first),
            _text(pair.second),
            _text("{} [{}, {}]".format(*figures(pair.difference, "+")) if pair.difference else "–"),
            f"{pair.n:,}",
            p_text(pair.p_value),
            p_text(pair.t_p_value),
        )
    return table
