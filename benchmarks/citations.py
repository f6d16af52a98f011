"""How many swapped citations `verify` finds, and how many right ones it flags: python -m benchmarks.citations

Each reply is checked with its own marks, and again with every mark moved on to the next of three passages.
"""

import random
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

from benchmarks.rates import DATA, measure
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.splitting import split_of
from veridic.eval.benchmarks.squad_noisy import SQUAD
from veridic.text.lines import lines_of
from veridic.text.words import occurs
from veridic.types import Passage, Result

MOST_CHARACTERS = 700
FORMS = {"short answer": "{answer} [{m}]", "two sentences": "{first} [{m}]. {second} [{n}]."}
FORMS |= {"two clauses": "{first} [{m}], and {second} [{n}]."}
_NUMBER = re.compile(r"(?i)(?<=\[)[123](?=\])|(?<=\(passage )[123](?=\))")


def built(split: str) -> Iterator[Row]:
    """Three paragraphs of a SQuAD article. Two are cited, each for the answer to a question on it."""
    draw = random.Random(0)
    articles = [each for each in SQUAD.records(DATA)[0]["data"] if split_of(each["title"]) == split]
    while True:
        short = [each for each in draw.choice(articles)["paragraphs"] if len(each["context"]) <= MOST_CHARACTERS]
        answered = [each for each in short if not all(asked["is_impossible"] for asked in each["qas"])]
        if len(answered) < 3:
            continue
        paragraphs, (m, n) = draw.sample(answered, 3), draw.sample(range(3), 2)
        context = [each["context"] for each in paragraphs]
        (question, answer, first), (other, _, second) = (_fact(paragraphs[each], draw) for each in (m, n))
        if sum(occurs(answer, text) for text in context) == 1:
            words = {"answer": answer, "first": first, "second": second, "m": m + 1, "n": n + 1}
            yield {"context": context, "questions": (question, other), "words": words}


def _fact(paragraph: dict[str, Any], draw: random.Random) -> tuple[str, str, str]:
    asked = draw.choice([each for each in paragraph["qas"] if not each["is_impossible"]])
    answer, lines = asked["answers"][0], lines_of([Passage(text=paragraph["context"])])
    sentence = next(line for line in lines if line.end > answer["answer_start"])
    return asked["question"].strip(), answer["text"], sentence.text.rstrip(".")


def written(split: str) -> Iterator[Row]:
    """Replies of RAGTruth that people found faithful. The marks are the bots' own, and nobody has checked them."""
    for row in BENCHMARKS["ragtruth"].rows(split, DATA):
        marks = re.findall(r"(?i)passages? \d", row["answer"])
        if row["label"] == "correct" and marks and len(marks) == len(_NUMBER.findall(row["answer"])):
            context = re.split(r"passage \d:", row["context"][0])[1:]
            yield {"source": "ragtruth", "question": row["question"], "answer": row["answer"], "context": context}


def rows(split: str, count: int) -> Iterator[Row]:
    squad, right = built(split), list(islice(written(split), count))
    for _ in range(count):
        for (kind, form), row in zip(FORMS.items(), squad, strict=False):
            question = " ".join(row["questions"][: form.count("[")])
            answer = form.format(**row["words"])
            right.append({"source": kind, "question": question, "answer": answer, "context": row["context"]})
    for row in right:
        swapped = _NUMBER.sub(lambda number: str(int(number[0]) % 3 + 1), row["answer"])
        yield row | {"kind": "own marks"}
        yield row | {"kind": "swapped", "answer": swapped}


def outcomes(result: Result) -> dict[str, float | None]:
    """Only the marks of a claim that passed can be `miscited`."""
    flagged, claims = {each.start for each in result.findings or () if each.kind == "miscited"}, result.claims or []
    marks = [each.start in flagged for each in result.citations or () if claims[each.claim].verdict == "correct"]
    return {
        "replies miscited": bool(flagged),
        "replies incorrect": result.verdict == "incorrect",
        "share of a reply's marks miscited": sum(marks) / len(marks) if marks else None,
    }


if __name__ == "__main__":
    measure("citations", rows, 8, outcomes)
