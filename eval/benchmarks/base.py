"""What a benchmark is: a name, a job, a headline metric, and labelled rows in fixed splits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from veridic.errors import UsageError
from veridic.eval.benchmarks.files import expected_format
from veridic.eval.benchmarks.sampling import stratified
from veridic.types import Passage

Row = dict[str, Any]


@dataclass(frozen=True)
class Benchmark:
    """`load` yields one split's rows, from a data folder or, given None, from where the files are published.

    `main_group` is the key of `groups` that samples keep in proportion, along with the label.
    `mean_over` names a key of `groups` when the headline is the mean of `metric` over its values.
    `background` gives the documents that a method which retrieves may search.
    """

    name: str
    job: str
    summary: str
    source: str
    metric: str
    load: Callable[[str, Path | None], Iterable[Row]]
    splits: tuple[str, ...] = ("dev", "test")
    main_group: str | None = None
    mean_over: str | None = None
    background: Callable[[Path | None], list[Passage]] | None = None

    def rows(self, split: str = "test", data: Path | None = None, limit: int | None = None, seed: int = 0) -> list[Row]:
        """The split's rows in a seeded order, up to `limit`. The first n are a stratified sample, for any n."""
        if split not in self.splits:
            raise UsageError(f"{self.name} has no split {split!r}. Splits: {', '.join(self.splits)}.")
        if limit is not None and limit < 1:
            raise UsageError(f"Bad limit {limit}: it must be 1 or more.")
        with expected_format(self.name, self.source):
            rows = list(self.load(split, data))
        if not rows:
            raise UsageError(f"The files of {self.name} hold no {split} rows. Get the whole set from {self.source}.")
        return stratified(rows, self.main_group, seed)[:limit]
