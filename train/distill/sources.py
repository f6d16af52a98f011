"""The rows of a distillation, labelled or not, and their division into those to learn from and those kept aside."""

import random
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from veridic.batch.rows import Row as FileRow
from veridic.batch.rows import items_of, read_rows
from veridic.compiled.artifact import row_hash
from veridic.errors import RowError, UsageError
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.own_file import checked_label
from veridic.inputs import passages_of
from veridic.jobs import Job
from veridic.train.distill.recipe import Recipe

FEWEST_ROWS = 8
_ASIDE_SHARE, _MOST_ASIDE = 0.2, 150


def source_rows(recipe: Recipe, job: Job) -> list[Row]:
    """A row for each distinct input of a file, or of a benchmark's train or else dev split, in a seeded order."""
    source, seed = recipe.source, recipe.training.seed
    if Path(source).is_file():
        rows = read_rows(Path(source), recipe.settings.encoding)
        random.Random(seed).shuffle(rows)
    elif benchmark := BENCHMARKS.get(source):
        split = next((name for name in ("train", "dev") if name in benchmark.splits), None)
        if benchmark.job != job.name or split is None:
            raise UsageError(f"{source} has no train or dev rows for {job.name}, and test rows must teach nothing.")
        rows = [FileRow(row) for row in benchmark.rows(split, recipe.data, seed=seed)]
    else:
        raise UsageError(f"{source!r} is neither a file nor a benchmark. `veridic eval --list` shows the benchmarks.")
    distinct: dict[str, list[Row]] = defaultdict(list)
    for item in items_of(rows, job.inputs):
        if isinstance(item.inputs, RowError):
            raise UsageError(f"{source}: {item.inputs}")
        columns = job.inputs.split(item.row.columns)[item.position[1]]
        label = checked_label(item.row, job, source) or None
        distinct[row_hash(item.inputs)].append({"id": item.row.line, **columns, "label": label})
    agreed = [same for same in distinct.values() if len({row["label"] for row in same} - {None}) <= 1]
    chosen = [max(same, key=lambda row: bool(row["label"])) for same in agreed][: recipe.limit]
    if len(chosen) < FEWEST_ROWS:
        raise UsageError(f"Distilling needs {FEWEST_ROWS} distinct rows, and got {len(chosen)}. Give more.")
    return chosen


def divided(rows: Sequence[Row], job: Job, count: int | None, parts: int) -> list[list[Row]]:
    """The rows to learn from, and `parts` sets of about `count` others. Rows on one text stay together.

    Labelled rows are put aside first, since they are what a student can be scored on.
    """
    count = min(round(_ASIDE_SHARE * len(rows)), _MOST_ASIDE) if count is None else count
    families = defaultdict(list)
    for row in rows:
        families[evidence_of(row, job)].append(row)
    left = sorted(families.values(), key=lambda family: not any(row["label"] for row in family))
    sets: list[list[Row]] = [[] for _ in range(parts)]
    for aside in sets:
        while len(aside) < count and len(left) > 1:
            aside += left.pop(0)
    kept = {id(row) for family in left for row in family}
    if len(kept) < FEWEST_ROWS // 2:
        raise UsageError(f"Only {len(kept)} of {len(rows)} rows are left to learn from. Lower --aside, or give more.")
    return [[row for row in rows if id(row) in kept], *sets]


def evidence_of(row: Row, job: Job) -> frozenset[str]:
    return frozenset(passage.text for passage in passages_of(row[job.decision.evidence]))
