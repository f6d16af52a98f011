"""Examples from the model-written, model-labelled records, with a new mix of faults each time. See FORMAT.md there."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from random import Random

from veridic.train.reader.examples import (
    YES_OR_NO,
    Answer,
    Example,
    Fault,
    question_example,
    quoted,
    reply_example,
    short_example,
)
from veridic.train.reader.passages import mixed, pattern
from veridic.train.reader.questions import multiple_choice

WRITTEN = Path(__file__).parent / "written"
MARK = re.compile(
    r"\[\[\+(?P<added>.*?)\]\](?!\])|\[\[(?P<right>.*?)\|\|(?P<wrong>.*?)\]\](?!\])|<<(?P<quote>.*?)>>(?!>)", re.DOTALL
)
_FAULTS = {0: 45, 1: 38, 2: 13, 3: 4}


@dataclass(frozen=True)
class Item:
    """One line of a record that asks or replies, with the record's passages."""

    kind: str
    question: str
    text: str
    passages: tuple[str, ...]


def items(*names: str, kinds: str) -> list[Item]:
    """From the files whose names start with one of `names`."""
    files = [file for name in names for file in sorted(WRITTEN.glob(f"{name}-*.txt"))]
    records = (record for file in files for record in re.split(r"(?m)^=== .*\n", file.read_text("utf-8"))[1:])
    return [item for record in records for item in items_in(record) if item.kind in kinds]


def items_in(record: str) -> Iterator[Item]:
    lines = [(kind, text.replace("\\n", "\n").strip()) for kind, text in re.findall(r"(?m)^([A-Z]): (.*)", record)]
    passages = tuple(text for kind, text in lines if kind == "P")
    for (_, before), (kind, text) in pairwise(lines):
        if kind == "R":
            yield Item(kind, "" if before == "-" else before, text, passages)
        elif kind not in "PQ":
            question, _, rest = text.partition("=>")
            yield Item(kind, question.strip(), rest.strip(), passages)


def rendered(reply: str, count: int, draw: Random) -> tuple[str, list[Fault], list[tuple[int, str]]]:
    """The reply with so many of its faults, those faults, and each quote with the end of what it supports."""
    marks = list(MARK.finditer(reply))
    possible = [mark for mark in marks if mark["quote"] is None]
    chosen, text, faults, quotes, done = draw.sample(possible, min(count, len(possible))), "", [], [], 0
    for mark in marks:
        text, done = text + reply[done : mark.start()], mark.end()
        if mark["quote"] is not None:
            quotes.append((len(text.rstrip()), mark["quote"]))
        elif mark not in chosen:
            text += mark["right"] or ""
        else:
            piece = re.sub(r"<<.*?>>", "", mark["added"] or mark["wrong"] or "")
            start = len(text) + len(piece) - len(piece.lstrip(" ,.\n")) if piece.strip() else max(0, len(text) - 8)
            text += piece
            faults.append(Fault(start, len(text), mark["added"] is None))
    return text + reply[done:], faults, quotes


def reply(item: Item, draw: Random, others: Sequence[str] = ()) -> Iterator[Example]:
    """Now and then the passage that a sentence rests on is taken away, or those of `others` are added."""
    (count,) = draw.choices(list(_FAULTS), list(_FAULTS.values()))
    text, faults, quotes = rendered(item.text, count, draw)
    if "[[" in text or "<<" in text:
        return
    passages = list(item.passages)
    if quotes and not faults and len(passages) > 1 and draw.random() < 0.1:
        passages = [each for each in passages if draw.choice(quotes)[1] not in each] or passages
    passages += draw.sample(others, min(len(others), draw.choice([0, 0, 0, 0, 1, 2])))
    question = item.question if draw.random() < 0.8 or len(text) < 80 or not quotes else ""
    example = reply_example(mixed(dict.fromkeys(passages), draw), question, text, faults)
    query, shift = example.query, len(example.query.text) - len(text.rstrip())
    for marks, (start, end) in zip(example.marks, query.claims, strict=True):
        own = [quote for place, quote in quotes if start < place + shift <= end + 1]
        if own or marks.faults or quotes or not MARK.search(item.text):
            marks.is_filler = not (own or marks.faults)
        marks.evidence = quoted(query, own) if own else None
        if any(quote in passage for quote in own for passage in item.passages if quote not in "\n".join(passages)):
            marks.is_faulty, example.verdicts = True, ["unsupported"]
    yield example


def question(item: Item, draw: Random, others: Sequence[str] = ()) -> Iterator[Example | None]:
    """Passages of `others` may stand among the record's own."""
    answer, _, added = (part.strip() for part in item.text.partition("##"))
    if item.kind in "OW":
        options = [answer, *(each.strip() for each in added.split("##"))]
        row = {
            "context": mixed(item.passages, draw),
            "question": item.question,
            "choices": options,
            "answers": [answer],
        }
        yield from multiple_choice(row, draw)
        return
    rivals, added = re.findall(r"\(\((.*?)\)\)", added), re.sub(r"\(\((.*?)\)\)", r"\1", added)
    if answer.lower() in YES_OR_NO:
        answer, rivals = answer.lower(), [YES_OR_NO[answer.lower() == "yes"]]
    home = "" if answer in YES_OR_NO else next((each for each in item.passages if pattern(answer).search(each)), "")
    kept = [home] if added and home and draw.random() < 0.3 else list(item.passages)
    kept += draw.sample(others, min(len(others), draw.choice([0, 0, 0, 1, 3])))
    found, verdict = [Answer(answer, home)], "answered"
    if item.kind in "UM":
        found, verdict = [], "unanswerable"
    elif item.kind == "L":
        found = list(map(Answer, answer.split(" | ")))
    elif item.kind in "CV" and rivals:
        rival, chance = Answer(rivals[0], added), draw.random()
        if chance < 0.15:  # The same question without the second passage.
            added = ""
        elif item.kind == "V":
            found = [rival]
        else:
            found, verdict = [*found, rival], "conflict"
    elif item.kind in "CV":
        return
    yield question_example(mixed([*kept, added], draw), item.question, verdict, found)


def short_answer(item: Item, draw: Random) -> Iterator[Example]:
    """A right or a wrong answer of an A, M, O, W or Y line."""
    right, *wrong = (part.strip() for part in item.text.split("##"))
    wrong += [YES_OR_NO[right.lower() == "yes"]] * (item.kind == "Y")
    said, verdict = right, "unsupported" if item.kind == "M" else "supported"
    if wrong and draw.random() < 0.55:
        said, verdict = draw.choice(wrong), "contradicted"
    said = said[0].upper() + said[1:] if draw.random() < 0.6 else said
    yield short_example(mixed(item.passages, draw), item.question, said, [verdict])
