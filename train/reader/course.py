"""A course is the list of examples for one round of training. Each source resumes where the last round left it."""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from random import Random
from typing import Any, Literal, NamedTuple

import torch
from pydantic import BaseModel, Field
from torch.utils.data import DataLoader

from veridic.errors import RowError
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.models.batching import batches
from veridic.programs.verify.by_reader import ByReader
from veridic.reader.tokens import Vocabulary
from veridic.train.mixture import ROWS, dev_rows
from veridic.train.reader.claims import passages_of
from veridic.train.reader.examples import Example
from veridic.train.reader.sources import Source

_RUN = 12  # Texts that have so many words in a row in common are taken for the same.
_CHUNK = 300  # Rows that a worker takes at a time.
# A batch's tokens, the padding that one more example may add, and the batches of a step.
_ON_CPU, _ON_GPU = (1000, 64, 3), (30_000, 4000, 1)
_MOST_EXAMPLES = 300  # Of a batch.


class Lesson(NamedTuple):
    example: str  # As JSON, which passes between processes far faster.
    tokens: int


class Drawn(BaseModel):
    rows: int = 0
    examples: int = 0
    tokens: int = 0


class Score(BaseModel):
    tokens: int
    dev: dict[str, float]
    fast: dict[str, float] | None = None  # The same for the fast reader.


class History(BaseModel):
    """What a set of weights has learned from. It lies beside them."""

    format: Literal["veridic-course"] = "veridic-course"
    format_version: int = Field(default=1, ge=1)
    drawn: dict[str, Drawn] = {}
    curve: list[Score] = []

    @property
    def tokens(self) -> int:
        """Those that were learned. A round that ran out of time had drawn more."""
        return self.curve[-1].tokens if self.curve else 0


def runs_of_words(texts: Iterable[str]) -> set[int]:
    split = (re.findall(r"\w+", text.lower()) for text in texts)
    return {hash(run) for words in split for run in zip(*(words[n:] for n in range(_RUN)), strict=False)}


def held_out(data: Path | None) -> set[int]:
    """The word runs that no example may have: those in the contexts of calibration rows and of published test rows."""
    counts = ROWS["answer"] | ROWS["verify"]
    tests = [BENCHMARKS[name].rows("test", data) for name in (*counts, "llm-aggrefact")]
    fitted = [dev_rows(name, count, data) for name, count in counts.items()]
    return runs_of_words({text for rows in tests + fitted for row in rows for text in passages_of(row)})


def in_parallel(work: Callable[[Any], Any], items: Sequence[Any], workers: int) -> Iterable[Any]:
    """In order, and a little ahead of their use. Without `workers`, in this process."""
    options: dict[str, Any] = {"multiprocessing_context": "fork", "prefetch_factor": 8} if workers else {}
    return DataLoader(items, None, collate_fn=work, num_workers=workers, **options)  # type: ignore[arg-type]


def drawn(
    sources: Iterable[Source],
    share: float,
    history: History,
    vocabulary: Vocabulary,
    banned: set[int],
    workers: int = 0,
) -> list[Lesson]:
    """That share of the whole mixture. It updates `history`. A source repeats no row until it has used all."""
    chunks, course = [], []
    for source in sources:
        done = history.drawn.setdefault(source.name, Drawn())
        turns = range(done.rows, done.rows + math.ceil(share * source.passes * len(source.rows)))
        chunks += [(source, turns[start : start + _CHUNK]) for start in range(0, len(turns), _CHUNK)]
        done.rows = turns.stop

    def lessons(number: int) -> list[Lesson]:
        source, turns = chunks[number]
        made = (
            source.examples(source.rows[turn % len(source.rows)], Random(f"{source.name} {turn}")) for turn in turns
        )
        clean = (e for e in chain(*made) if e and banned.isdisjoint(runs_of_words([e.query.context])))
        return [Lesson(each.model_dump_json(), size) for each in clean if (size := _size(each, vocabulary))]

    for (source, _), own in zip(chunks, in_parallel(lessons, range(len(chunks)), workers), strict=True):
        done = history.drawn[source.name]
        done.examples, done.tokens = done.examples + len(own), done.tokens + sum(each.tokens for each in own)
        course += own
    return course


def _size(example: Example, vocabulary: Vocabulary) -> int:
    """Zero if it is too long."""
    try:
        return size if (size := len(vocabulary.tokens(example.query))) <= ByReader.whole else 0
    except RowError:
        return 0


def steps_of(course: Sequence[Lesson], seed: int, device: torch.device) -> list[list[list[Lesson]]]:
    """Each step has batches of lessons of like length."""
    tokens, padding, count = _ON_CPU if device.type == "cpu" else _ON_GPU
    draw = Random(seed)
    shapes = {
        n: (1, max(course[n].tokens, tokens // _MOST_EXAMPLES)) for n in draw.sample(range(len(course)), len(course))
    }
    draw.shuffle(parts := [[course[number] for number in batch] for batch in batches(shapes, tokens, padding)])
    return [parts[start : start + count] for start in range(0, len(parts), count)]
