"""Print the rows that the published `sqv` student learns from: python -m benchmarks.figures.student_rows

They are the dev rows of `squad-noisy`, and short rows that code makes from other questions on the same articles.
A short row takes half the time to learn. They come in pairs that differ in little but whether there is a conflict.
"""

import json
import os
import random
from collections.abc import Iterator
from itertools import cycle, groupby
from pathlib import Path

from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.splitting import split_of
from veridic.eval.benchmarks.squad_noisy import SQUAD
from veridic.inputs import AnswerInputs
from veridic.text.spans import joined, sentences_of
from veridic.train.distill.noise import with_noise
from veridic.types import Passage

QUESTIONS, MOST_CHARACTERS, MOST_ANSWER_WORDS = 210, 320, 5
BESIDE_A_CONFLICT = ("clean", "counterfactual", "clean", "counterfactual", "unanswerable")


def short_questions(data: Path | None) -> Iterator[Row]:
    """Each has the sentence of its answer as context, and the sentence before that."""
    articles = [each for each in SQUAD.records(data)[0]["data"] if split_of(each["title"]) == "dev"]
    for paragraph in (each for article in articles for each in article["paragraphs"]):
        sentences = sentences_of([Passage(text=paragraph["context"])])
        for asked in (each for each in paragraph["qas"] if not each["is_impossible"]):
            golds = list(dict.fromkeys(answer["text"] for answer in asked["answers"]))
            context = joined([each for each in sentences if each.start <= asked["answers"][0]["answer_start"]][-2:])
            if len(golds[0].split()) <= MOST_ANSWER_WORDS and len(context) <= MOST_CHARACTERS:
                row = {"id": asked["id"], "question": asked["question"], "context": context, "reference": golds}
                yield row | {"label": "answered"}


def student_rows(data: Path | None) -> Iterator[Row]:
    yield from BENCHMARKS["squad-noisy"].rows("dev", data)
    questions = list({row["context"]: row for row in short_questions(data)}.values())
    (noisy,), _ = with_noise([random.Random(0).sample(questions, QUESTIONS)], AnswerInputs, False, 0, lambda: None)
    by_question = groupby((row for row in noisy if "groups" in row), lambda row: row["source_row"])
    for (_, variants), kind in zip(by_question, cycle(BESIDE_A_CONFLICT)):
        yield from (row for row in variants if row["groups"]["kind"] in ("conflict", kind))


if __name__ == "__main__":
    for row in student_rows(Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None):
        print(json.dumps(row))
