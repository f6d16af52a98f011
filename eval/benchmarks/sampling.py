"""Seeded orders. They rest on a hash, so they are the same in every process and every version of Python."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import zip_longest
from typing import Any, TypeVar

T = TypeVar("T")


def digest(*parts: object) -> str:
    """Twelve hexadecimal digits that depend on the text of `parts` alone."""
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:12]


def shuffled(items: Iterable[T], seed: object, key: Callable[[T], object] = str) -> list[T]:
    """`items` in a random order, in which two items stand the same way round whatever else is there."""
    return sorted(items, key=lambda item: digest(seed, key(item)))


def stratified(rows: list[dict[str, Any]], group: str | None, seed: int) -> list[dict[str, Any]]:
    """`rows` shuffled so that the first n, for any n, hold each label, group and pair of them in proportion."""
    cells = defaultdict(list)
    for row in shuffled(rows, seed, key=lambda row: row["id"]):
        label, value = row["label"], row["groups"].get(group)
        cells[("label", label), ("group", value), ("both", label, value)].append(row)
    sizes = Counter(stratum for cell, members in cells.items() for _ in members for stratum in cell)
    taken: Counter[tuple[str, ...]] = Counter()
    ordered = []
    for count in range(1, len(rows) + 1):
        owed = {cell: sum(sizes[part] * count - taken[part] * len(rows) for part in cell) for cell in cells}
        cell = max(owed, key=owed.__getitem__)
        ordered.append(cells[cell].pop())
        taken.update(cell)
        if not cells[cell]:
            del cells[cell]
    return ordered


def stratified_by_label(rows: list[dict[str, Any]], seed: int) -> list[dict[str, Any]]:
    """For a user's rows, whose ids may repeat."""
    keys = [{"id": number, "label": row["label"], "groups": {}} for number, row in enumerate(rows)]
    return [rows[key["id"]] for key in stratified(keys, None, seed)]


def in_turn(items: Iterable[T], kind: Callable[[T], object]) -> list[T]:
    """One of each kind, then another, so that the first n are as balanced as the items allow."""
    kinds = defaultdict(list)
    for item in items:
        kinds[kind(item)].append(item)
    return [item for turn in zip_longest(*kinds.values()) for item in turn if item is not None]
