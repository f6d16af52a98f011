"""The rows of a distillation, labelled or not, and their division into those to learn from and those kept aside."""

import logging
import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from veridic.batch.reading.sources import is_source
from veridic.batch.rows import Row as FileRow
from veridic.batch.rows import checked_label, items_of
from veridic.compiled.row_hashes import row_hash
from veridic.digests import digest
from veridic.errors import RowError, UsageError
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.splitting import linked
from veridic.eval.own_file import own_rows
from veridic.inputs import passages_of
from veridic.jobs import Job
from veridic.train.distill.recipe import Recipe

log = logging.getLogger(__name__)

FEWEST_ROWS = 8
SPLIT_LEVELS = ("passage", "context", "row")
_ASIDE_SHARE, _MOST_ASIDE = 0.2, 150


def source_rows(recipe: Recipe, job: Job) -> list[Row]:
    """A row for each distinct input of a file, or of a benchmark's train or else dev split, in a seeded order."""
    source, seed = recipe.source, recipe.training.seed
    if is_source(source):
        rows = own_rows(source, job.name, recipe.settings)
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
        if (label := checked_label(item.row, job, source) or None) in job.other_verdicts:
            continue  # It has no score to learn.
        distinct[row_hash(item.inputs)].append({"id": item.row.line, **columns, "label": label})
    agreed = [same for same in distinct.values() if len({row["label"] for row in same} - {None}) <= 1]
    if disputed := len(distinct) - len(agreed):
        log.warning(
            "%d of the %d inputs of %s have labels that differ, and are left out.", disputed, len(distinct), source
        )
    chosen = [max(same, key=lambda row: bool(row["label"])) for same in agreed]
    if recipe.teacher is None and chosen and not (chosen := [row for row in chosen if row["label"]]):
        raise UsageError(f"{source} has no labelled rows. Label some, or name a --teacher.")
    chosen = chosen[: recipe.limit]
    if len(chosen) < FEWEST_ROWS:
        raise UsageError(f"Distilling needs {FEWEST_ROWS} distinct rows, and got {len(chosen)}. Give more.")
    return chosen


def hashes_of(row: Row, job: Job) -> set[str]:
    """The row's hash, and for a noisy variant also that of its source row."""
    return {row_hash(job.inputs.read(row)), *filter(None, [row.get("source_row")])}


def split_keys(row: Row, job: Job, apart: str) -> set[str]:
    """Rows that share a key stay on the same side of a split. `apart` is one of `SPLIT_LEVELS`."""
    texts = [passage.text for passage in passages_of(row[job.decision.evidence])]
    if apart == "row":
        return hashes_of(row, job)
    keys = [sorted(texts)] if apart == "context" else [*texts, *([[row["article"]]] if row.get("article") else [])]
    return {digest(key)[:16] for key in keys or [""]}


def split_level(rows: Sequence[Row], job: Job) -> str:
    """The strictest level at which no group of linked rows holds more than half of them."""
    sizes = ((apart, Counter(linked(split_keys(row, job, apart) for row in rows))) for apart in SPLIT_LEVELS)
    return next((apart for apart, counts in sizes if max(counts.values()) <= len(rows) / 2), SPLIT_LEVELS[-1])


def split_rows(
    rows: Sequence[Row], job: Job, apart: str, count: int | None, parts: int, learned: set[str]
) -> list[list[Row]]:
    """The rows to learn from, and `parts` sets of about `count` others, none of which is `learned` already.

    Labelled rows are put aside first, since they are what a student can be scored on.
    """
    count = min(round(_ASIDE_SHARE * len(rows)), _MOST_ASIDE) if count is None else count
    families = defaultdict(list)
    for family, row in zip(linked(split_keys(row, job, apart) for row in rows), rows, strict=True):
        families[family].append(row)
    new = (family for family in families.values() if all(not hashes_of(row, job) & learned for row in family))
    left = sorted(new, key=lambda family: not any(row["label"] for row in family))
    sets: list[list[Row]] = [[] for _ in range(parts)]
    for aside in sets:
        while len(aside) < count and left:
            aside += left.pop(0)
    held = {id(row) for aside in sets for row in aside}
    kept = [row for row in rows if id(row) not in held]
    if len(kept) < FEWEST_ROWS // 2:
        raise UsageError(f"Only {len(kept)} of {len(rows)} rows are left to learn from. Lower --aside, or give more.")
    return [kept, *sets]
