"""A course is the list of examples for one round of training. Each source resumes where the last round left it."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from random import Random
from typing import Literal

from pydantic import BaseModel, Field

from veridic.errors import RowError
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.models.batching import batches
from veridic.reader.tokens import Tokens, Vocabulary
from veridic.train.mixture import ROWS, dev_rows
from veridic.train.reader.claims import passages_of
from veridic.train.reader.examples import Example
from veridic.train.reader.learner import Batch
from veridic.train.reader.sources import Source

_RUN = 12  # Texts that have so many words in a row in common are taken for the same.
_LONGEST = 1100  # Tokens.
_BATCH_TOKENS, _BATCH_PADDING, _BATCHES_IN_A_STEP = 1000, 64, 2


class Drawn(BaseModel):
    rows: int = 0
    examples: int = 0
    tokens: int = 0


class Score(BaseModel):
    tokens: int
    dev: dict[str, float]


class History(BaseModel):
    """What a set of weights has learned from. It lies beside them."""

    format: Literal["veridic-course"] = "veridic-course"
    format_version: int = Field(default=1, ge=1)
    drawn: dict[str, Drawn] = {}
    curve: list[Score] = []

    @property
    def tokens(self) -> int:
        return sum(each.tokens for each in self.drawn.values())


def runs_of_words(texts: Iterable[str]) -> set[int]:
    split = (re.findall(r"\w+", text.lower()) for text in texts)
    return {hash(run) for words in split for run in zip(*(words[n:] for n in range(_RUN)), strict=False)}


def held_out(data: Path | None) -> set[int]:
    """The word runs that no example may have: those in the contexts of calibration rows and of published test rows."""
    counts = ROWS["answer"] | ROWS["verify"]
    tests = [BENCHMARKS[name].rows("test", data) for name in (*counts, "llm-aggrefact")]
    fitted = [dev_rows(name, count, data) for name, count in counts.items()]
    return runs_of_words({text for rows in tests + fitted for row in rows for text in passages_of(row)})


def drawn(
    sources: Iterable[Source], tokens: int, history: History, vocabulary: Vocabulary, banned: set[int]
) -> list[tuple[Example, Tokens]]:
    """Examples of about `tokens` tokens in all. It updates `history`. A source repeats no row until it has used all."""
    used, course = [source for source in sources if source.share and source.rows], []
    for source in used:
        done = history.drawn.setdefault(source.name, Drawn())
        enough = done.tokens + tokens * source.share // sum(each.share for each in used)
        last = done.rows + 2 * len(source.rows)
        while done.tokens < enough and done.rows < last:
            row, draw = source.rows[done.rows % len(source.rows)], Random(f"{source.name} {done.rows}")
            done.rows += 1
            for example in filter(None, source.examples(row, draw)):
                if (own := _tokens(example, vocabulary)) and banned.isdisjoint(runs_of_words([example.query.context])):
                    course.append((example, own))
                    done.examples, done.tokens = done.examples + 1, done.tokens + len(own)
    return course


def _tokens(example: Example, vocabulary: Vocabulary) -> Tokens | None:
    try:
        return tokens if len(tokens := vocabulary.tokens(example.query)) <= _LONGEST else None
    except RowError:
        return None


def batched(course: Sequence[tuple[Example, Tokens]]) -> list[Batch]:
    shapes = {number: (1, len(tokens)) for number, (_, tokens) in enumerate(course)}
    return [[course[number] for number in batch] for batch in batches(shapes, _BATCH_TOKENS, _BATCH_PADDING)]


def steps_of(course: Sequence[tuple[Example, Tokens]], seed: int) -> list[list[Batch]]:
    draw = Random(seed)
    draw.shuffle(parts := batched(draw.sample(course, len(course))))
    return [parts[start : start + _BATCHES_IN_A_STEP] for start in range(0, len(parts), _BATCHES_IN_A_STEP)]
