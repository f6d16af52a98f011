"""Print the rows from which the shipped stance reader learns: `python -m veridic.train.stance_rows`.

They are VAST's training rows and the model-written, model-labelled posts in `posts/`. `VERIDIC_DATA` names the
benchmarks' folder.
"""

import json
import os
import re
from collections import Counter, defaultdict
from importlib.resources import files
from pathlib import Path

from veridic.batch.results import to_json
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS

# Most of VAST's neutral rows pair a post with a topic from elsewhere, which takes few rows to learn.
VAST_ROWS = {"favor": 200, "against": 200, "neutral": 100}
MOST_CHARACTERS = 450  # Training takes its time by the word, and a long comment has no more labels than a short one.
# SemEval's six targets, and their subjects. It stays a zero-shot test only while no row touches them.
HELD_OUT = re.compile(
    r"trump|donald|hillary|clinton|femini|sexis|wom[ae]n'?s? (?:right|movement|lib)|gender equal|abortion"
    r"|pro.?(?:life|choice)\b|planned parenthood|\broe\b|atheis|religio|\bgod\b|climate|global warm|greenhouse gas",
    re.IGNORECASE,
)


def vast_rows(data: Path | None) -> list[Row]:
    """Each post has some seven rows, and a new post teaches more. So each gives one row before any gives another."""
    labels, turns, rows = defaultdict(set), Counter[tuple[str, str]](), []
    every = [row for row in BENCHMARKS["vast"].rows("train", data) if len(row["text"]) <= MOST_CHARACTERS]
    for row in every:
        labels[row["text"], row["target"]].add(row["label"])
    for row in every:
        if len(labels.pop((row["text"], row["target"]), ())) == 1 and not is_held_out(row):
            turns[row["text"], row["label"]] += 1
            rows.append((turns[row["text"], row["label"]], row))
    rows.sort(key=lambda pair: pair[0])
    return [row for label, count in VAST_ROWS.items() for row in [r for _, r in rows if r["label"] == label][:count]]


def posts() -> list[Row]:
    written = sorted((files("veridic.train") / "posts").iterdir(), key=lambda file: file.name)
    return [json.loads(line) for file in written for line in file.read_text(encoding="utf-8").splitlines()]


def is_held_out(row: Row) -> bool:
    return bool(HELD_OUT.search(f"{row['target']} {row['text']}"))


if __name__ == "__main__":
    data = Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None
    print(*map(to_json, [*vast_rows(data), *posts()]), sep="\n")
