"""Two runs on the same rows, such as two versions of a bot: which rows got worse, and how each share moved."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from veridic.errors import UsageError
from veridic.jobs import JOBS
from veridic.metrics.classification import NO_VERDICT
from veridic.metrics.intervals import Estimate, paired_difference, ratio
from veridic.review.groups import Group, column_named, groups_of, in_order, shortened
from veridic.review.measures import has_fault
from veridic.review.pairing import paired
from veridic.review.shares import Counts
from veridic.review.stored import Listed, Source, Stored, opened
from veridic.types import Record, Result

Change = Literal["worse", "better", "changed", "same", "error", "unpaired"]

# Of a verdict, or of the reason or finding that says more. A stance is no better than another, and has no rank.
RANKS = {"incorrect": 0, "answerable": 1, "no_claims": 2, "miscited": 3, "correct": 4}
RANKS |= {"unanswerable": 0, "conflict": 0, "answered": 1}
# What a manifest holds that has no say in the verdicts.
_HARMLESS = ("format_version", "input", "limit", "retries", "map", "tables", "summary", "device", "repair")


class Difference(Record):
    """A share in both runs, on the pairs without an error. `difference` is after less before, with its 95% interval."""

    target: str | None
    group: str | None
    name: str
    before: float | None
    after: float | None
    difference: Estimate | None
    trend: (
        Literal["worse", "better"] | None
    )  # Set where the share has a good direction, and the interval is clear of 0.

    def cells(self) -> list[str]:
        shares = ["-" if each is None else f"{each:.1%}" for each in (self.before, self.after)]
        gap = self.difference
        points = [f"{gap.value * 100:+.1f}", f"({gap.low * 100:+.1f} to {gap.high * 100:+.1f})"] if gap else ["-", ""]
        return [*shares, *points]


class Comparison(BaseModel):
    """docs/compare.md describes each field. Ids are those of the later run, but for `only_before`."""

    format_version: int = 1
    job: str
    by: str | None
    pairs: int
    paired_by_id: int
    same: int
    worse: list[Any]
    better: list[Any]
    changed: list[Any]
    errors: list[Any]
    only_before: list[Any]
    only_after: list[Any]
    shares: list[Difference]
    warnings: list[str]

    def outline(self) -> Iterator[str]:
        subject = "question" if "question" in JOBS[self.job].inputs.model_fields else "text"
        bases = {"id": self.paired_by_id, subject: self.pairs - self.paired_by_id}
        how = " and ".join(f"{n:,} " * (n < self.pairs) + f"by {name}" for name, n in bases.items() if n)
        counts = {"worse": len(self.worse), "better": len(self.better), "changed": len(self.changed)}
        counts |= {"the same": self.same, "with an error": len(self.errors)}
        said = ", ".join(f"{n:,} {name}" for name, n in counts.items() if n)
        yield f"{self.pairs:,} pair{'s' * (self.pairs != 1)}, matched {how}: {said}."
        if self.only_before or self.only_after:
            yield f"Unpaired, and left out: {len(self.only_before):,} before and {len(self.only_after):,} after."

    def by_group(self) -> dict[Group, list[Difference]]:
        """Without the shares that are zero in both runs."""
        found = defaultdict(list)
        for each in (each for each in self.shares if each.before or each.after):
            found[Group(each.target, each.group)].append(each)
        return dict(found)


@dataclass(frozen=True)
class Pair:
    before: Result | None
    after: Result | None
    change: Change


def compare(before: Source, after: Source, by: str | None = None) -> Comparison:
    """Two runs of a job, each a file or a list of results. `by` is a column of `after` to divide the shares by."""
    return comparison_of(opened(before, "before"), opened(after, "after"), by)[0]


def comparison_of(before: Stored | Listed, after: Stored | Listed, by: str | None) -> tuple[Comparison, list[Pair]]:
    if before.job.name != (job := after.job).name:
        raise UsageError(f"{before.name} has results of {before.job.name}, and {after.name} of {job.name}.")
    old, new = list(before), list(after)
    column, pairing = column_named(by, (result.fields for result in new), after.name), paired(old, new, job)
    if not pairing.partners:
        fix = "Give the rows of both an `id` column, and run them on the same targets."
        raise UsageError(f"No row of {before.name} has the id or the question of one in {after.name}. {fix}")
    pairs = [_pair(old[pairing.partners[n]] if n in pairing.partners else None, each) for n, each in enumerate(new)]
    taken = set(pairing.partners.values())
    pairs += [Pair(each, None, "unpaired") for n, each in enumerate(old) if n not in taken]
    sound = [(pair.before, pair.after) for pair in pairs if pair.before and pair.after and pair.change != "error"]
    if not sound:
        raise UsageError(f"Every pair of {before.name} and {after.name} has an error. Run them with --retry-errors.")
    ids: dict[Change, list[Any]] = defaultdict(list)
    for pair in pairs:
        ids[pair.change] += [pair.after.id] if pair.after else []
    doubts = {
        "Pairs that have one id and different questions or texts": pairing.reworded,
        "Pairs that only the files' order chose, since their id or question repeats": pairing.guessed,
    }
    counts = [Counts(job, results=side) for side in zip(*sound, strict=True)]
    comparison = Comparison(
        job=job.name,
        by=column,
        pairs=len(pairing.partners),
        paired_by_id=pairing.by_id,
        same=len(ids["same"]),
        worse=ids["worse"],
        better=ids["better"],
        changed=ids["changed"],
        errors=ids["error"],
        only_before=[pair.before.id for pair in pairs if pair.before and not pair.after],
        only_after=ids["unpaired"],
        shares=list(_differences(sound, counts, column)),
        warnings=[
            *_unlike([before.manifest, after.manifest], [old, new]),
            *(f"{doubt}: {count:,}." for doubt, count in doubts.items() if count),
        ],
    )
    return comparison, pairs


def _standing(result: Result) -> str:
    """The verdict, or what ranks it lower than others of that verdict."""
    return next((kind for kind in ("answerable", "miscited") if _lowers(result, kind)), result.verdict or NO_VERDICT)


def _lowers(result: Result, kind: str) -> bool:
    return has_fault(result, kind) and RANKS[kind] < RANKS.get(str(result.verdict), 0)


def _pair(before: Result | None, after: Result) -> Pair:
    if before is None or before.error or after.error:
        return Pair(before, after, "error" if before else "unpaired")
    old, new = _standing(before), _standing(after)
    gain = RANKS.get(new, 0) - RANKS.get(old, 0)
    if gain and before.verdict == after.verdict and (before.reason is None) != (after.reason is None):
        return Pair(before, after, "changed")  # One of two refusals was never checked.
    if gain:
        return Pair(before, after, "better" if gain > 0 else "worse")
    return Pair(before, after, "same" if (old, before.answer) == (new, after.answer) else "changed")


def _differences(
    pairs: Sequence[tuple[Result, Result]], counts: Sequence[Counts], column: str | None
) -> Iterator[Difference]:
    members: dict[Group, list[int]] = defaultdict(list)
    for place, (_, after) in enumerate(pairs):
        for group in groups_of(after, column):
            members[group].append(place)
    measures = {
        name: (measure, np.array([[measure.count(result) for result in pair] for pair in pairs]))
        for name, measure in counts[0].measures.items()
        if name != NO_VERDICT
    }
    for group in in_order(members):
        rows = np.arange(len(members[group]))
        for name, (measure, counted) in measures.items():
            old, new = (ratio(counted[members[group], n]) if counts[n].is_measured(name) else None for n in (0, 1))
            if not (old or new):
                continue
            first, last = (float(each.of_totals(each.columns.sum(0))) if each else None for each in (old, new))
            gap = paired_difference(new, rows, old, rows)[0] if old and new else None
            gain = measure.direction * ((gap.low > 0) - (gap.high < 0)) if gap else 0
            trend: Literal["worse", "better"] | None = "better" if gain > 0 else "worse" if gain else None
            yield Difference(**group._asdict(), name=name, before=first, after=last, difference=gap, trend=trend)


def _unlike(manifests: Sequence[Mapping[str, Any]], runs: Sequence[Sequence[Result]]) -> Iterator[str]:
    """Without both manifests, only the methods are known."""
    methods = [{"method": ", ".join(sorted({each.method for each in run if each.method}))} for run in runs]
    if changes := dict(_changes("", *(manifests if all(manifests) else methods))):
        said = "; ".join(f"{name}: {change}" for name, change in changes.items())
        yield f"The runs were checked differently, which alone can change verdicts ({said})."


def _changes(name: str, *values: Any) -> Iterator[tuple[str, str]]:
    old, new = values
    if isinstance(old, dict) and isinstance(new, dict):
        for key in (key for key in {**old, **new} if key not in _HARMLESS):
            yield from _changes(key, old.get(key), new.get(key))
    elif old != new:
        yield name, f"{shortened(str(old), 60)}, then {shortened(str(new), 60)}"
