"""Checking by a person: a random sheet without the verdicts, and what it shows once it is labelled."""

import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from veridic.batch.results import to_json
from veridic.batch.rows import Row, checked_label
from veridic.batch.sheets import is_table, write_table
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.files import OR_FORCE, drafted, write_whole, writing
from veridic.metrics.agreement import corrected_shares, krippendorff_alpha
from veridic.metrics.classification import NO_VERDICT
from veridic.metrics.intervals import Estimate, estimate, rate
from veridic.review.groups import Group, column_named, groups_of
from veridic.review.stored import Stored
from veridic.types import Result

# The column that ties a sheet's line to its result. Its number is the format's version.
TIE = "veridic_result"
_TIE = re.compile(r"v1:(\d+):([0-9a-f]{8}):(.+)", re.DOTALL)
METRICS = ("accuracy", "krippendorff_alpha")


def _mark(result: Result) -> str:
    return digest([result.input, result.target])[:8]


def _is_readable(result: Result) -> bool:
    return not (result.error and result.error.kind == "input")


def write_sample(stored: Stored, count: int, output: Path, seed: int, force: bool = False) -> int:
    """In a random order, so that any number of its first lines are a random sample too. Gives their number."""
    if output.exists() and not force:
        raise UsageError(f"{output} exists, and may hold someone's labels. {OR_FORCE}")
    numbers = [number for number, result in enumerate(stored, 1) if _is_readable(result)]
    chosen = {number: dict[str, object]() for number in random.Random(seed).sample(numbers, min(count, len(numbers)))}
    place = Path(os.path.relpath(stored.path, output.parent)).as_posix()
    for number, result in enumerate(stored, 1):
        if number in chosen:
            shown = {name: result.fields.get(name) for name in stored.job.inputs.model_fields}
            chosen[number] = {"id": result.id, **shown, "label": None, TIE: f"v1:{number}:{_mark(result)}:{place}"}
    if not (lines := list(chosen.values())):
        raise UsageError(f"No row of {stored.path} could be read, so there is nothing to check.")
    names = [name for name in lines[0] if name == "label" or any(line[name] is not None for line in lines)]
    with writing(output):
        if is_table(output):
            with drafted(output) as draft:
                write_table(draft, output.suffix, [names, *([line[name] for name in names] for line in lines)])
        else:
            write_whole(output, (to_json({name: line[name] for name in names}) for line in lines))
    return len(lines)


@dataclass(frozen=True)
class Agreement:
    stored: Stored
    verdicts: dict[Group, Counter[str]]  # Of the whole file.
    metrics: dict[str, Estimate]
    shares: dict[Group, dict[str, Estimate]]  # Of the groups that have a label.
    unlabelled: int


def agreement_of(sheet: Path, rows: Sequence[Row], results: Path | None, seed: int, by: str | None = None) -> Agreement:
    ties = [_TIE.fullmatch(str(row.columns.get(TIE)).strip()) for row in rows]
    if broken := next((row for row, tie in zip(rows, ties, strict=True) if not tie), None):
        raise UsageError(f"{sheet}, line {broken.line}: {TIE} was changed, or is of a newer Veridic.")
    found = [(int(tie[1]), tie[2], tie[3], row) for tie, row in zip(ties, rows, strict=True) if tie]
    if not (results or (sheet.parent / found[0][2]).exists()):
        raise UsageError(f"{sheet} was drawn from {found[0][2]}, which is not there. Name it with --results.")
    stored, checked = Stored(results or sheet.parent / found[0][2]), list[tuple[str, str]]()
    column = column_named(by, (result.fields for result in stored), stored.name)
    verdicts, within = defaultdict[Group, Counter[str]](Counter), defaultdict[Group, list[tuple[str, str]]](list)
    if len(wanted := {number: (mark, row) for number, mark, _, row in found}) < len(found):
        raise UsageError(f"{sheet} has a result twice. Keep one line for each.")
    for number, result in enumerate(stored, 1):
        is_drawn, verdict = number in wanted and wanted[number][0] == _mark(result), result.verdict or NO_VERDICT
        label = checked_label(wanted.pop(number)[1], stored.job, sheet) if is_drawn else ""
        checked += [(verdict, label)] * bool(label)
        for group in groups_of(result, column) if _is_readable(result) else ():
            verdicts[group][verdict] += 1
            within[group] += [(verdict, label)] * bool(label)
    if wanted:
        raise UsageError(f"{sheet} was not drawn from {stored.path} as it is now. Name its results with --results.")
    if not checked:
        raise UsageError(f"{sheet} has no labels yet. Put one of {', '.join(stored.job.labels)} under `label`.")
    statistics = rate([verdict == label for verdict, label in checked]), krippendorff_alpha(*zip(*checked, strict=True))
    each = np.arange(len(checked))
    metrics = {name: estimate(known, each, seed) for name, known in zip(METRICS, statistics, strict=True) if known}
    known = dict.fromkeys([*stored.job.verdicts, *(label for _, label in checked)])
    shares = {
        group: corrected_shares(verdicts[group], own, [*known], seed, checked) for group, own in within.items() if own
    }
    return Agreement(stored, verdicts, metrics, shares, len(rows) - len(checked))
