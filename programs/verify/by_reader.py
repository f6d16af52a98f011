"""A row of `verify`, as the reader is asked it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from veridic.programs.answer.by_reader import WHOLE, Asked
from veridic.programs.calibration import sigmoid
from veridic.programs.verify.checks import Check
from veridic.reader.readings import Query
from veridic.reader.wording import Wording
from veridic.text.lines import laid_out, lines_of
from veridic.text.spans import Span
from veridic.types import Passage

if TYPE_CHECKING:
    from veridic.reader.reader import Reader


def query_of(wording: Wording, question: str, answer: str, lines: Sequence[Span], part: Sequence[Span]) -> Query:
    """Training and reading both go through this."""
    lead, (context, places) = wording.before_answer.format(question=question) if question else "", laid_out(lines)
    claims = [(len(lead) + each.start - part[0].start, len(lead) + each.end - part[0].start) for each in part]
    return Query(context=context, text=lead + answer[part[0].start : part[-1].end], claims=claims, lines=places)


class ByReader:
    whole, part = 1536, 512
    asked = WHOLE
    least_relevance = 0.25

    def __init__(self, reader: "Reader", question: str, answer: str) -> None:
        self._reader, self._question, self._answer = reader, question, answer

    def size(self, text: str) -> int:
        return self._reader.count(text)

    def checks(self, lines: Sequence[Span], part: Sequence[Span]) -> list[Check]:
        query = query_of(self._reader.wording, self._question, self._answer, lines, part)
        reading, shift = self._reader(query), part[0].start - query.claims[0][0]
        reply = reading.odds(("unsupported", "contradicted"), "supported")
        lift = reply - max(word.fault for claim in reading.claims for word in claim.words)
        return [
            Check(
                sentence,
                [word._replace(start=word.start + shift, end=word.end + shift) for word in claim.words],
                lift,
                claim.filler < 0,
                dict(zip(lines, claim.evidence, strict=True)),
            )
            for sentence, claim in zip(part, reading.claims, strict=True)
        ]

    def own_answer(self, lines: Sequence[Span]) -> str | None:
        return found[0] if (found := self.likely_answer(lines)) else None

    def likely_answer(self, lines: Sequence[Span]) -> tuple[str, float] | None:
        asked = Asked(self._reader, self._question, lines) if lines else None
        return (asked.found[0].answer, asked.answers) if asked and asked.found and asked.answers > 0 else None

    def relevance(self, response: str) -> float:
        return sigmoid(Asked(self._reader, self._question, lines_of([Passage(text=response)])).answers)
