"""The labelled rows of a compile, and their division into those that the optimizer sees and those kept aside."""

import logging
import random
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import dspy
from pydantic import Json, TypeAdapter, ValidationError

from veridic.batch.reading.sources import is_source
from veridic.batch.rows import Item, Row, checked_label, items_of
from veridic.compiled.row_hashes import row_hash
from veridic.errors import RowError, UsageError
from veridic.eval.benchmarks.base import Row as Columns
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.sampling import stratified_by_label
from veridic.eval.own_file import own_benchmark, own_rows
from veridic.inputs import Inputs
from veridic.jobs import Job
from veridic.metrics.answers import references
from veridic.settings import Settings

log = logging.getLogger(__name__)

FEWEST_ROWS = 20
MOST_PSEUDO_LABELS = 650  # As many as a compile can use.
WORKED = "worked_example"
_FIELDS: TypeAdapter[dict[str, Any]] = TypeAdapter(dict[str, Any] | Json[dict[str, Any]])  # A table's cell is text.


@dataclass(frozen=True)
class Labelled:
    item: Item
    inputs: Inputs
    verdict: str
    answers: list[str]
    is_pseudo_labelled: bool = False  # Whether its gold is a teacher's.

    @property
    def hash(self) -> str:
        return row_hash(self.inputs)

    @property
    def length(self) -> int:
        return len(self.inputs.model_dump_json())

    @cached_property
    def worked(self) -> dict[str, Any]:
        """What the user says that a method's stages should write for this row, by the names of their fields."""
        columns = self.item.row.columns
        try:
            return _FIELDS.validate_python(columns.get(WORKED) or {})
        except ValidationError:
            fix = 'Write it as a JSON object, such as {"reasoning": "..."}.'
            raise UsageError(f"Row {columns['id']}: its {WORKED} cannot be read. {fix}") from None

    @property
    def example(self) -> dspy.Example:
        """Its inputs and gold, without the other columns, which may give the label away."""
        given = self.inputs.model_dump(exclude_defaults=True)
        gold = {"label": self.verdict} | ({"reference": self.answers} if self.answers else {})
        return dspy.Example(**given, **gold).with_inputs(*given)


def labelled_rows(
    source: str,
    job: Job,
    *,
    data: Path | None,
    limit: int | None,
    seed: int,
    settings: Settings,
    learned: Collection[str] = (),
    teacher: Callable[[list[Columns]], list[Columns]] | None = None,
) -> list[Labelled]:
    """The distinct rows of a file or of a benchmark's dev split. The first n are a stratified sample, for any n.

    The `teacher` gives labels to rows that have none.
    """
    pseudo_labelled: list[Columns] = []
    if is_source(source) and teacher:
        given = enumerate(own_rows(source, job.name, settings), 1)
        read = [{"id": number, **row.columns, "label": checked_label(row, job, source)} for number, row in given]
        own, bare = ([row for row in read if bool(row["label"]) == has] for has in (True, False))
        random.Random(seed).shuffle(bare)
        wanted = bare[: max(0, (limit or MOST_PSEUDO_LABELS) - len(own))]
        pseudo_labelled = teacher(wanted) if wanted else []
        rows = [*stratified_by_label(own, seed), *stratified_by_label(pseudo_labelled, seed)]
    elif is_source(source):
        rows = stratified_by_label(list(own_benchmark(source, job.name, settings).load("", None)), seed)
    elif benchmark := BENCHMARKS.get(source):
        if benchmark.job != job.name:
            raise UsageError(f"{source} is a benchmark for {benchmark.job}, not {job.name}.")
        if "dev" not in benchmark.splits:
            raise UsageError(
                f"{source} has only test rows, which must tune nothing. Name a benchmark with a dev split."
            )
        rows = benchmark.rows("dev", data, seed=seed)
    else:
        raise UsageError(f"{source!r} is neither a file nor a benchmark. `veridic eval --list` shows the benchmarks.")
    if teacher and not pseudo_labelled:
        log.warning("No row has a label from the teacher: it labels only those that lack one, and that it is sure of.")
    if unscored := [row for row in rows if row["label"] in job.other_verdicts]:
        log.warning("Rows left out because %s has no score to learn: %d.", unscored[0]["label"], len(unscored))
        rows = [row for row in rows if row["label"] in job.verdicts]
    distinct: dict[str, Labelled] = {}
    disputed: dict[str, object] = {}
    teachers = set(map(id, pseudo_labelled))
    for item in items_of(map(Row, rows), job.inputs):
        if isinstance(item.inputs, RowError):
            raise UsageError(f"{source}, row {item.row.columns['id']}: {item.inputs}")
        columns = item.row.columns
        row = Labelled(item, item.inputs, columns["label"], references(columns), id(columns) in teachers)
        if distinct.setdefault(row.hash, row).verdict != row.verdict:
            disputed.setdefault(row.hash, item.row.columns["id"])
    if repeats := len(rows) - len(distinct):
        log.warning("Rows left out because they repeat another's inputs: %d.", repeats)
    if disputed:
        first = next(iter(disputed.values()))
        log.warning("Inputs left out because their rows' labels differ: %d, such as row %s.", len(disputed), first)
    if known := distinct.keys() & set(learned):
        log.warning("Rows left out because the adapter learned from them: %d.", len(known))
    chosen = [row for key, row in distinct.items() if key not in disputed and key not in known][:limit]
    if len(chosen) == limit and limit < FEWEST_ROWS:
        raise UsageError(f"Compiling needs {FEWEST_ROWS} rows. Let --limit take {FEWEST_ROWS - limit} more.")
    if len(chosen) < FEWEST_ROWS:
        more = f"{FEWEST_ROWS - len(chosen)} more"
        raise UsageError(f"Compiling needs {FEWEST_ROWS} distinct labelled rows, and got {len(chosen)}. Give {more}.")
    return chosen


def by_verdict(rows: Sequence[Labelled]) -> dict[str, list[Labelled]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row.verdict].append(row)
    return dict(sorted(groups.items()))


def in_turn(rows: Sequence[Labelled]) -> list[Labelled]:
    """A row of each verdict, then another, so that the first n are as balanced as the rows allow."""
    return [row for row in chain.from_iterable(zip_longest(*by_verdict(rows).values())) if row]


def set_aside(
    rows: Sequence[Labelled], count: int, seed: int, learned: Collection[str] = ()
) -> tuple[list[Labelled], list[Labelled]]:
    """The rows to learn from, and up to `count` others, none of which the program has `learned` from before.

    Each verdict gets a row on both sides if it has two. The user's labels are preferred to a teacher's for scoring.
    """
    reserved = {id(group[0]) for group in by_verdict(rows).values()}
    fresh = [row for row in rows if id(row) not in reserved and row.hash not in learned]
    own = [row for row in fresh if not row.is_pseudo_labelled]
    fresh = own if len(own) >= FEWEST_ROWS else fresh
    aside = {id(row): row for row in [*(group[0] for group in by_verdict(fresh).values()), *fresh]}
    held = dict(list(aside.items())[:count])
    rest = [row for row in rows if id(row) not in held]
    random.Random(seed).shuffle(rest)
    return rest, list(held.values())
