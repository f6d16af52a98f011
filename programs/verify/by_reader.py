"""A row of `verify`, as the reader is asked it."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from veridic.models.words import whole_words
from veridic.programs.calibration import softmax
from veridic.programs.verify.checks import Check
from veridic.reader.readings import Query, Reading
from veridic.reader.wording import Wording
from veridic.text.lines import laid_out
from veridic.text.spans import Span

if TYPE_CHECKING:
    from veridic.reader.reader import Reader

# The log-odds of an answer that makes a refusal needless. The best of several windows is often a near miss, so at even
# odds most unanswerable rows have one. Chosen on dev rows of `squad-noisy`.
_SURE_ANSWER = 2.0


def query_of(wording: Wording, question: str, answer: str, lines: Sequence[Span], part: Sequence[Span]) -> Query:
    """Training and reading both go through this."""
    lead, (context, places) = wording.before_answer.format(question=question) if question else "", laid_out(lines)
    claims = [(len(lead) + each.start - part[0].start, len(lead) + each.end - part[0].start) for each in part]
    return Query(context=context, text=lead + answer[part[0].start : part[-1].end], claims=claims, lines=places)


class ByReader:
    whole, part = 1536, 512
    asked = 300  # It has learned questions on no longer texts.
    least_relevance = 0.25  # Each of 71 relevant dev replies has 0.45 or more.

    def __init__(self, reader: "Reader", question: str, answer: str) -> None:
        self._reader, self._question, self._answer = reader, question, answer

    def size(self, text: str) -> int:
        return self._reader.count(text)

    def checks(self, lines: Sequence[Span], part: Sequence[Span]) -> list[Check]:
        query = query_of(self._reader.wording, self._question, self._answer, lines, part)
        reading, shift = self._reader(query), part[0].start - query.claims[0][0]
        reply = _log_odds(reading, ("unsupported", "contradicted"), "supported")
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
        return found[0] if (found := self.likely_answer(lines, 0.0)) else None

    def likely_answer(self, lines: Sequence[Span], least: float = _SURE_ANSWER) -> tuple[str, float] | None:
        query, reading = self._asked(laid_out(lines)[0])
        odds = _log_odds(reading, ("answered", "conflict"), "unanswerable")
        return (whole_words(query.context, *reading.phrase), odds) if reading.phrase and odds > least else None

    def relevance(self, response: str) -> float:
        whole = self._asked(response)[1].whole
        return 1 - softmax({name: whole[name] for name in ("answered", "unanswerable", "conflict")})["unanswerable"]

    def _asked(self, text: str) -> tuple[Query, Reading]:
        wording = self._reader.wording
        query = Query(context=wording.before_context + text, text=wording.question.format(question=self._question))
        return query, self._reader(query)


def _log_odds(reading: Reading, these: Sequence[str], other: str) -> float:
    top = max(reading.whole[name] for name in these)
    return top + math.log(sum(math.exp(reading.whole[name] - top) for name in these)) - reading.whole[other]
