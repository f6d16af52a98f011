"""Examples of `stance`, from public rows and the model-written, model-labelled posts in `train/posts`."""

import json
import re
from collections.abc import Iterator, Sequence
from importlib.resources import files
from random import Random

from veridic.train.reader.claims import Row
from veridic.train.reader.examples import Example, stance_example
from veridic.train.reader.passages import words

# SemEval's six targets, and their subjects. It stays a zero-shot test only while no row touches them.
HELD_OUT = re.compile(
    r"trump|donald|hillary|clinton|femini|sexis|wom[ae]n'?s? (?:right|movement|lib)|gender equal|abortion"
    r"|pro.?(?:life|choice)\b|planned parenthood|\broe\b|atheis|religio|\bgod\b|climate|global warm|greenhouse gas",
    re.IGNORECASE,
)
_SHORT = 300  # Characters of a text that can stand among others.


def posts() -> list[Row]:
    written = sorted((files("veridic.train") / "posts").iterdir(), key=lambda file: file.name)
    return [json.loads(line) for file in written for line in file.read_text(encoding="utf-8").splitlines()]


def is_held_out(row: Row) -> bool:
    return bool(HELD_OUT.search(f"{row['target']} {row['text']}"))


def stance(row: Row, draw: Random, others: Sequence[Row], neutral_is_off_topic: bool | None) -> Iterator[Example]:
    """A short text may stand among texts on other things, and is then its own evidence. Those alone are off topic."""
    target, label = row["target"], row["label"]
    if "noun_target" in row and draw.random() < 0.7:
        target, label = row["noun_target"], row["noun_label"]
    named = words(target)
    is_off_topic = False if label != "neutral" else neutral_is_off_topic
    if is_off_topic is None and len(named & words(row["text"])) > len(named) / 3:
        is_off_topic = False
    texts, carrier = [row["text"]], ""
    if len(row["text"]) < _SHORT and draw.random() < 0.25:
        apart = [
            each for each in draw.sample(others, draw.randint(1, 5)) if not named & words(each["target"]) - {"the"}
        ]
        texts = [each["text"].rstrip(". ") + "." for each in [row, *apart]]
        if apart and draw.random() < 0.3:
            texts, label, is_off_topic = texts[1 : draw.choice([2, 2, 6])], "neutral", True
        elif apart and label != "neutral":
            carrier = texts[0]
    draw.shuffle(texts)
    yield stance_example(" ".join(texts), target, label, is_off_topic, carrier)
