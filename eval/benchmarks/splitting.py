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
    from scipy.cluster.hierarchy import DisjointSet

    rows = [list(row) for row in sources]
    families = DisjointSet(source for row in rows for source in row)
    for first, *others in rows:
        for other in others:
            families.merge(first, other)
    names = {families[name]: name for name in map(min, families.subsets())}
    return [names[families[row[0]]] for row in rows]
