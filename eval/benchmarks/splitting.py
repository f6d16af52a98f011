"""Dev and test splits for data that has none. Rows that share their source go the same way."""

from collections.abc import Iterable

from veridic.eval.benchmarks.sampling import digest

DEV_SHARE = 0.3
# Chosen by split sizes alone, so that the sets with few, large sources come near that share. Another moves every split.
_SALT = 47


def split_of(source: str) -> str:
    """The split of every row made from `source`. No other row affects it, so a subset splits as the full set does."""
    return "dev" if int(digest(_SALT, source), 16) < DEV_SHARE * 16**12 else "test"


def linked_splits(sources: Iterable[Iterable[str]]) -> list[str]:
    """The split of each row, given its several sources."""
    return [split_of(family) for family in linked(sources)]


def linked(sources: Iterable[Iterable[str]]) -> list[str]:
    """A name for each row, which is the same for rows joined by any chain of shared sources."""
    rows = [set(row) for row in sources]
    families: dict[str, set[str]] = {}
    for row in rows:
        family = row.union(*(families.get(source, ()) for source in row))
        families.update(dict.fromkeys(family, family))
    return [min(families[min(row)]) for row in rows]
