"""Examples of `verify` from public rows with a `context`, a `claim` and a `label`, which is 1 if it is supported."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from random import Random
from typing import Any

from veridic.train.reader.examples import FAULTY, Answer, Example, Fault, question_example, quoted, reply_example
from veridic.train.reader.passages import cropped, mixed, sentences

Row = dict[str, Any]
LONGEST_CONTEXT = 6200  # Characters.
_CONTRADICTED = {"contradicted": True, "unsupported": False}
_ASKING = ("Is it true that {}?", "Is it the case that {}?", "{}. Is that right?", "Can you confirm that {}?")
_OPENS_PLAINLY = re.compile(r"(?:The|An?|There|It|In) ")


def passages_of(row: Row) -> list[str]:
    context = [row["context"]] if isinstance(row["context"], str) else row["context"]
    return [each["text"] if isinstance(each, dict) else each for each in context]


def balanced(rows: Sequence[Row]) -> list[Row]:
    """In their order, but with no more than twice as many of one label as of the other."""
    sides = [[number for number, row in enumerate(rows) if row["label"] == label] for label in (0, 1)]
    return [rows[number] for number in sorted(chain(*(side[: 2 * min(map(len, sides))] for side in sides)))]


def _faults(row: Row) -> list[Fault] | None:
    if not (row["label"] or row.get("spans")):
        return None
    kinds = zip_longest(row.get("spans") or [], row.get("span_kinds") or [], fillvalue=row.get("kind"))
    return [Fault(span[0], span[1], _CONTRADICTED.get(kind or "")) for span, kind in kinds if span]


def alone(row: Row, draw: Random) -> Iterator[Example]:
    """A long page is cut to its evidence and what is most like the claim, as for the last reading of one."""
    passages, quotes = passages_of(row), row.get("evidence") or []
    if quotes or len("".join(passages)) > LONGEST_CONTEXT:
        lines = sentences("\n".join(passages))
        needed = [n for n, line in enumerate(lines) if any(q in line or (len(line) > 8 and line in q) for q in quotes)]
        passages = [cropped(lines, needed, row["claim"], draw.choice([1200, 1800, 3000, 5000]))]
    verdicts = [row["kind"]] if row.get("kind") in _CONTRADICTED else FAULTY
    example = reply_example(passages, row.get("question") or "", row["claim"], _faults(row), verdicts)
    if len(example.marks) == 1 and not row.get("question"):
        example.marks[0].is_filler = False
        example.marks[0].evidence = quoted(example.query, quotes) or None
    yield example


def by_context(rows: Sequence[Row], most: int) -> list[list[Row]]:
    """Groups of rows with one context and question. The context is most of the cost, so they share a reading."""
    groups = defaultdict[str, list[Row]](list)
    for row in rows:
        groups[repr([row["context"], row.get("question")])].append(row)
    cut = [[own[start : start + most] for start in range(0, len(own), most)] for own in groups.values()]
    return [group for turn in zip_longest(*cut) for group in turn if group]


def in_one_reply(rows: list[Row], draw: Random) -> Iterator[Example]:
    yield _one_reply(passages_of(rows[0]), rows[0].get("question") or "", rows)


def each_with_its_passage(rows: list[Row], draw: Random) -> Iterator[Example]:
    yield _one_reply(mixed((" ".join(passages_of(row)) for row in rows), draw), "", rows)


def _one_reply(passages: list[str], question: str, rows: list[Row]) -> Example:
    reply, faults, unlocated = "", list[Fault](), []
    for row in rows:
        if (own := _faults(row)) is None:
            unlocated.append(len(faults))
            own = [Fault(0, len(row["claim"]), _CONTRADICTED.get(row.get("kind") or ""))]
        faults += [fault._replace(start=fault.start + len(reply), end=fault.end + len(reply)) for fault in own]
        reply += row["claim"] + "\n"
    example = reply_example(passages, question, reply, faults)
    shift = len(example.query.text) - len(reply.rstrip())
    whole = {faults[number].start + shift for number in unlocated}
    for marks, (start, end) in zip(example.marks, example.query.claims, strict=True):
        if vague := [fault for fault in marks.faults if fault.start in whole]:
            is_all = start <= vague[0].start + 1 and vague[0].end - 1 <= end
            marks.is_faulty, marks.faults = True if is_all else None, []
    return example


def closed_question(rows: list[Row], draw: Random) -> Iterator[Example | None]:
    """One claim as a question of yes or no. Two passages that take opposite sides on it are a conflict."""
    claim = rows[0]["claim"].strip().rstrip(".")
    question = draw.choice(_ASKING).format(claim[0].lower() + claim[1:] if _OPENS_PLAINLY.match(claim) else claim)
    passages = [" ".join(passages_of(row)) for row in rows]
    said = ["yes" if row["label"] else "no" if row.get("kind") == "contradicted" else "" for row in rows]
    answers = {word: Answer(word, home) for word, home in zip(said, passages, strict=True) if word}
    verdict = ("unanswerable", "answered", "conflict")[len(answers)]
    yield question_example(mixed(passages, draw), question, verdict, list(answers.values()))


def relevance(pair: tuple[Row, Row], draw: Random) -> Iterator[Example | None]:
    """A reply as the context of its own question, or of another's. That is how `verify` finds one off the topic."""
    own, other = pair
    reply = "\n".join(sentences(own["claim"])[:12])
    if draw.random() < 0.7:
        yield question_example([reply], own["question"], "answered", None)
    elif other["question"] != own["question"]:
        yield question_example([reply], other["question"], "unanswerable")
