"""A query with what the reader should find in it. Places count characters, and None stands for "not known"."""

from collections.abc import Sequence
from typing import NamedTuple

from pydantic import BaseModel

from veridic.programs.verify.by_reader import query_of
from veridic.programs.verify.checks import sentences_in
from veridic.reader.readings import Query, Range
from veridic.reader.wording import Wording
from veridic.text.lines import laid_out, lines_of
from veridic.text.spans import Span
from veridic.train.reader.passages import mention
from veridic.types import Passage

WORDING = Wording()
FAULTY = ["unsupported", "contradicted"]
YES_OR_NO = ("yes", "no")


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
    passages: Sequence[str], question: str, verdict: str, answers: Sequence[Answer] | None = ()
) -> Example | None:
    """None if an answer is not in the passages."""
    lines, opening = lines_in(passages), len(WORDING.before_context)
    context, places = laid_out(lines)
    text, found, evidence = WORDING.question.format(question=question), [], []
    for answer in answers or ():
        if answer.text in YES_OR_NO:
            found.append((start := WORDING.before_context.index(answer.text), start + len(answer.text)))
            continue
        own = [n for n, line in enumerate(lines) if answer.home in passages[line.passage]]
        if not (where := mention([lines[n].text for n in own], answer.text, question)):
            return None
        first, last = (opening + place for place in places[own[where.line]])
        found.append((first + where.start, first + where.end))
        evidence.append((first, last))
    query = Query(context=WORDING.before_context + context, text=text, claims=[(0, len(text))])
    marks = [Marks(evidence=evidence or None)]
    return Example(query=query, verdicts=[verdict], marks=marks, answers=None if answers is None else found)


def quoted(query: Query, quotes: Sequence[str]) -> list[Range] | None:
    """The lines of the context that hold the quotes, or None if one is missing."""
    starts = [query.context.find(quote) for quote in quotes]
    if -1 in starts:
        return None
    spans = [(start, start + len(quote)) for start, quote in zip(starts, quotes, strict=True)]
    return [(max(a, s - 200), min(b, e + 200)) for a, b in query.lines for s, e in spans if a < e and b > s]
