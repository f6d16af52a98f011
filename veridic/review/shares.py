"""Each share of a run, with its interval, for each target and group."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from veridic.jobs import Job
from veridic.metrics.intervals import share_of
from veridic.programs.verify.grounded import NO_CLAIMS
from veridic.review.groups import Group, column_named, groups_of, in_order
from veridic.review.measures import Counted, measures_of
from veridic.review.stored import Source, opened
from veridic.types import Record, Result


class Share(Record):
    """`value` is `count` out of `total`, and `low` and `high` are the ends of its 95% interval."""

    target: str | None
    group: str | None
    name: str
    count: int
    total: int
    value: float
    low: float
    high: float

    def span(self, digits: int = 1) -> str:
        return f"{self.value:.1%} ({self.low * 100:.{digits}f}–{self.high * 100:.{digits}f})"


class Shares(BaseModel):
    """docs/review.md describes each share. One with no `group` is of all of its target's results."""

    format_version: int = 1
    job: str
    by: str | None
    total: int
    shares: list[Share]


class Counts:
    """Gathered one result at a time. Only how often each count occurs is kept."""

    def __init__(self, job: Job, column: str | None = None, results: Iterable[Result] = ()) -> None:
        self.measures, self.column = measures_of(job), column
        self.sizes: Counter[Group] = Counter()
        self.totals: Counter[str] = Counter()  # Each measure's count over all results.
        self._counted: dict[Group, dict[str, Counter[Counted]]] = defaultdict(lambda: defaultdict(Counter))
        self._is_detailed = False
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        self._is_detailed |= result.claims is not None or result.verdict == NO_CLAIMS
        self.sizes.update(groups := groups_of(result, self.column))
        for name, measure in self.measures.items():
            if (counted := measure.count(result))[1]:
                self.totals[name] += counted[0]
                for group in groups:
                    self._counted[group][name][counted] += 1

    def is_measured(self, name: str) -> bool:
        """That a method found none of a fault that it does not look for is no share of zero."""
        return name in self.totals and (self._is_detailed or self.totals[name] > 0 or not self.measures[name].is_fault)

    def of(self, group: Group) -> dict[str, Share]:
        found = {}
        for name in filter(self.is_measured, self.measures):
            if counted := self._counted[group].get(name):
                count, total = (sum(pair[side] * rows for pair, rows in counted.items()) for side in (0, 1))
                ends = share_of(counted).model_dump(exclude={"n"})
                found[name] = Share(**group._asdict(), name=name, count=count, total=total, **ends)
        return found

    def all(self) -> list[Share]:
        return [share for group in in_order(self.sizes) for share in self.of(group).values()]


def shares(results: Source, by: str | None = None) -> Shares:
    """The shares of a file or a list of results, for each target, and for each value of their column `by`."""
    read = opened(results, "results")
    counts = Counts(read.job, column_named(by, (result.fields for result in read), read.name), read)
    total = sum(size for group, size in counts.sizes.items() if group.group is None)
    return Shares(job=read.job.name, by=counts.column, total=total, shares=counts.all())


def summary_sheet(job: Job, column: str | None, results: Iterable[Result]) -> list[list[Any]]:
    """No header is the name of an input, so that whatever reads the workbook still takes the sheet of results."""
    found = Counts(job, column, results).all()
    headers = {"target": "on target", "group": f"by {column}", "name": "share of", "count": "count", "total": "out of"}
    headers |= {"value": "share", "low": "95% interval from", "high": "95% interval to"}
    used = [name for name in headers if any(share[name] is not None for share in found)]
    lines = ([("(all)" if share[name] is None else share[name]) for name in used] for share in found)
    return [[headers[name] for name in used], *lines]
