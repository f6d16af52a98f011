"""A query with what the reader should find in it. Places count characters, and None stands for "not known"."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pydantic import BaseModel

from veridic.programs.answer import by_reader as answering
from veridic.programs.answer.by_reader import YES_OR_NO
from veridic.programs.stance import judges
from veridic.programs.verify.by_reader import query_of
from veridic.programs.verify.checks import sentences_in
from veridic.reader.readings import Query, Range
from veridic.reader.wording import Wording
from veridic.text.lines import lines_of
from veridic.text.spans import Span, sentences_of
from veridic.train.reader.passages import mention
from veridic.types import Passage

WORDING = Wording()
FAULTY = ["unsupported", "contradicted"]


class Fault(NamedTuple):
    start: int
    end: int
    is_contradicted: bool | None = None


class Marks(BaseModel):
    """Of one claim. A faulty one without `faults` teaches only its worst token."""

    is_faulty: bool | None = None
    faults: list[Fault] = []  # In the query's text.
    is_filler: bool | None = None
    evidence: list[Range] | None = None  # In the query's context.


class Example(BaseModel):
    query: Query
    verdicts: list[str]  # Any of these is right.
    marks: list[Marks]  # For each of the query's claims.
    answers: list[Range] | None = None  # In the context: the parts of a list, or the rivals of a conflict.


def lines_in(passages: Sequence[str]) -> list[Span]:
    return lines_of([Passage(text=text) for text in passages])


def reply_example(
    passages: Sequence[str], question: str, reply: str, faults: Sequence[Fault] | None, verdicts: Sequence[str] = ()
) -> Example:
    """`faults` are all of the reply's. Where they are not known, the reply is one claim, with these `verdicts`."""
    sentences = sentences_in(reply)
    query = query_of(WORDING, question, reply, lines_in(passages), sentences)
    if faults is None:
        query.claims = [(query.claims[0][0], query.claims[-1][1])]
        return Example(query=query, verdicts=list(verdicts), marks=[Marks(is_faulty="supported" not in verdicts)])
    shift = query.claims[0][0] - sentences[0].start
    moved = [fault._replace(start=fault.start + shift, end=fault.end + shift) for fault in faults]
    own = [[fault for fault in moved if fault.start < end and fault.end > start] for start, end in query.claims]
    kinds = {fault.is_contradicted for fault in faults}
    found = (
        ["contradicted"] if True in kinds else FAULTY if None in kinds else ["unsupported" if kinds else "supported"]
    )
    return Example(query=query, verdicts=found, marks=[Marks(is_faulty=bool(each), faults=each) for each in own])


def short_example(passages: Sequence[str], question: str, reply: str, verdicts: Sequence[str]) -> Example:
    """A reply that is one claim, and certainly no filler."""
    example = reply_example(passages, question, reply, None, verdicts)
    example.marks[0].is_filler = False
    return example


class Answer(NamedTuple):
    text: str
    home: str = ""  # The passage that gives it, if others may mention it too.


def question_example(
    passages: Sequence[str],
    question: str,
    verdict: str,
    answers: Sequence[Answer] | None = (),
    choices: Mapping[str, bool] | None = None,
) -> Example | None:
    """None if an answer is not in the passages. `choices` says of each option whether it is right."""
    lines, found, homes = lines_in(passages), [], {}
    query = answering.query_of(WORDING, question, lines, list(choices or ()))
    for answer in answers or ():
        own = [n for n, line in enumerate(lines) if answer.home in passages[line.passage]]
        if answer.text in YES_OR_NO:
            found.append((start := WORDING.before_context.index(answer.text), start + len(answer.text)))
            homes[answer] = [query.lines[n] for n in own] if answer.home and len(own) < 3 else []
        elif where := mention([lines[n].text for n in own], answer.text, question):
            first, last = query.lines[own[where.line]]
            found.append((first + where.start, first + where.end))
            homes[answer] = [(first, last)]
        else:
            return None
    marks = [Marks(evidence=[line for own in homes.values() for line in own] or None)]
    for choice, is_right in (choices or {}).items():
        evidence = [line for answer, own in homes.items() if answer.text == choice for line in own]
        marks.append(Marks(is_faulty=not is_right, evidence=evidence or None))
    return Example(query=query, verdicts=[verdict], marks=marks, answers=None if answers is None else found)


def stance_example(text: str, target: str, verdict: str, is_off_topic: bool | None, carrier: str = "") -> Example:
    """`carrier` is the part of the text that takes the side, if that is known."""
    query = judges.query_of(WORDING, sentences_of([Passage(text=text)]), target)
    evidence = [(start, end) for start, end in query.lines if query.context[start:end] in carrier]
    return Example(query=query, verdicts=[verdict], marks=[Marks(is_filler=is_off_topic, evidence=evidence or None)])


def quoted(query: Query, quotes: Sequence[str]) -> list[Range] | None:
    """The lines of the context that hold the quotes, or None if one is missing."""
    starts = [query.context.find(quote) for quote in quotes]
    if -1 in starts:
        return None
    spans = [(start, start + len(quote)) for start, quote in zip(starts, quotes, strict=True)]
    return [(max(a, s - 200), min(b, e + 200)) for a, b in query.lines for s, e in spans if a < e and b > s]
