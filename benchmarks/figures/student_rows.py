"""Print the rows that a published `sqv` student learns from: python -m benchmarks.figures.student_rows NAME

Most are short rows that code makes from questions on the dev articles of `squad-noisy`. A short row takes half the time
to learn. They come in pairs that differ in little but their verdict.
"""

import json
import os
import random
import sys
from collections.abc import Iterator
from itertools import cycle, groupby
from pathlib import Path
from typing import Any

from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.splitting import split_of
from veridic.eval.benchmarks.squad_noisy import SQUAD
from veridic.inputs import AnswerInputs
from veridic.text.spans import Span, joined, sentences_of
from veridic.train.distill.noise import with_noise
from veridic.types import Passage

MOST_CHARACTERS, MOST_ANSWER_WORDS = 320, 5
CONFLICTS, NEAR_MISSES, LONG_ROWS = 210, 170, 40
BESIDE_A_CONFLICT = ("clean", "counterfactual", "clean", "counterfactual", "unanswerable")


def short_questions(data: Path | None) -> Iterator[tuple[Row, list[str]]]:
    """Each has the sentence of its answer as context, and the sentence before that.

    With it come the questions that seem to have an answer in the same sentence, and have none.
    """
    articles = [each for each in SQUAD.records(data)[0]["data"] if split_of(each["title"]) == "dev"]
    for paragraph in (each for article in articles for each in article["paragraphs"]):
        sentences = sentences_of([Passage(text=paragraph["context"])])
        contexts = [(asked, _context(sentences, asked)) for asked in paragraph["qas"]]
        for asked, context in (each for each in contexts if not each[0]["is_impossible"]):
            golds = list(dict.fromkeys(answer["text"] for answer in asked["answers"]))
            if len(golds[0].split()) <= MOST_ANSWER_WORDS and len(context) <= MOST_CHARACTERS:
                row = {"id": asked["id"], "question": asked["question"], "context": context, "reference": golds}
                misses = [other["question"] for other, its in contexts if other["is_impossible"] and its == context]
                yield row | {"label": "answered"}, misses


def _context(sentences: list[Span], asked: dict[str, Any]) -> str:
    answers = asked["answers"] or asked.get("plausible_answers")
    return joined([each for each in sentences if each.start <= answers[0]["answer_start"]][-2:]) if answers else ""


def _variants(questions: list[Row]) -> Iterator[dict[str, Row]]:
    """Each question's noisy rows, by kind."""
    (noisy,), _ = with_noise([questions], AnswerInputs, False, 0, lambda: None)
    for _, variants in groupby((row for row in noisy if "groups" in row), lambda row: row["source_row"]):
        yield {row["groups"]["kind"]: row for row in variants}


def conflicts(data: Path | None) -> Iterator[Row]:
    """The dev rows, and pairs that differ in whether there is a conflict."""
    yield from BENCHMARKS["squad-noisy"].rows("dev", data)
    questions = list({row["context"]: row for row, _ in short_questions(data)}.values())
    for variants, kind in zip(_variants(random.Random(0).sample(questions, CONFLICTS)), cycle(BESIDE_A_CONFLICT)):
        yield from (row for name, row in variants.items() if name in ("conflict", kind))


def near_misses(data: Path | None) -> Iterator[Row]:
    """Pairs that share a context, which answers one question and not the other. The rest are against forgetting."""
    yield from random.Random(0).sample(list(BENCHMARKS["squad-noisy"].rows("dev", data)), LONG_ROWS)
    paired = {row["context"]: row | {"miss": misses[0]} for row, misses in short_questions(data) if misses}
    for place, variants in enumerate(_variants(random.Random(0).sample(list(paired.values()), NEAR_MISSES))):
        clean = variants["clean"]
        yield clean
        missed = {"question": clean["miss"], "label": "unanswerable", "reference": None}
        yield clean | missed | {"id": f"{clean['id']}-miss", "groups": {"kind": "unanswerable"}}
        if place % 2 == 0:
            yield variants["conflict"]


ROWS = {"conflicts": conflicts, "near-misses": near_misses}

if __name__ == "__main__":
    for row in ROWS[sys.argv[1]](Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None):
        print(json.dumps(row))
