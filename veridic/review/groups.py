"""Results divided by their target, and by a column of the user's."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from rich.cells import cell_len

from veridic.batch.reading.columns import plain
from veridic.batch.results import to_json
from veridic.errors import UsageError
from veridic.types import Result

BLANK = "(blank)"
MOST_LINES = 60  # Of a table on a terminal.
_LISTED = 30


class Group(NamedTuple):
    """With no `group`, all of a target's results."""

    target: str | None
    group: str | None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else to_json(value)


def shortened(text: str, most: int = 40) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def column_named(by: str | None, rows: Iterable[Mapping[str, Any]], where: object) -> str | None:
    """The column that `by` means, whatever its case."""
    if by is None:
        return None
    names = dict[str, None]()
    for row in rows:
        if found := [name for name in row if plain(name) == plain(by)]:
            return by if by in found else found[0]
        names |= dict.fromkeys(row)
    listed = ", ".join(shortened(str(name)) for name in list(names)[:_LISTED])
    raise UsageError(f"--by: {where} has no column {by!r}. It has: {listed}.")


def group_of(result: Result, column: str | None) -> str | None:
    """None for the column of targets too, since results are always divided by that."""
    if column is None or (result.target and column in ("target", result.mapped.get("target"))):
        return None
    value = result.fields.get(column)
    return BLANK if value is None else as_text(value).strip() or BLANK


def groups_of(result: Result, column: str | None) -> list[Group]:
    return [Group(result.target, group) for group in dict.fromkeys([None, group_of(result, column)])]


def in_order(groups: Iterable[Group]) -> list[Group]:
    """Targets as they came, each before its groups. Those go by name, with a shorter number before a longer."""
    known = list(groups)
    places = {target: place for place, target in enumerate(dict.fromkeys(each.target for each in known))}

    def key(each: Group) -> tuple[int, bool, str]:
        name = each.group or ""
        return places[each.target], name == BLANK, name.zfill(30) if name.isdigit() else name.casefold()

    return sorted(known, key=key)


def names_of(groups: Collection[Group]) -> dict[Group, str]:
    """In order, as the lines of a table start. A group stands under its target."""
    rest = "(no target)" if any(each.target for each in groups) else "all"
    return {each: "  " * bool(each.group) + shortened(each.group or each.target or rest) for each in in_order(groups)}


def aligned(lines: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    padded = (
        (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)) for line in lines
    )
    return ["  ".join(line).rstrip() for line in padded]
