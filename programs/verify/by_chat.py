"""A row of `verify`, as a chat model is asked it. Code finds what the model quotes, in the answer and the context."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from operator import attrgetter
from typing import Any, get_args

import dspy

from veridic.inputs import VerifyInputs
from veridic.programs.answer.base import abstains
from veridic.programs.calibration import log_odds
from veridic.programs.calls import ask
from veridic.programs.questions import posed
from veridic.programs.verify.checks import Check
from veridic.reader.readings import Word
from veridic.signatures.grounded import CheckedClaim
from veridic.text.lines import laid_out
from veridic.text.quotes import locate
from veridic.text.spans import Span
from veridic.text.words import normalise, stems, words
from veridic.types import Fault, Passage

_SAID = 4.0  # The log-odds given to what a model says without probabilities.
_FAULTY = get_args(Fault)


def shown(row: VerifyInputs, lines: Sequence[Span], part: Sequence[Span]) -> dict[str, Any]:
    """A passage whose lines are all there is shown as it is written."""
    context = []
    for number, own in groupby(lines, attrgetter("passage")):
        whole, kept = row.context[number].text, laid_out(list(own))[0]
        context.append(whole if whole.split() == kept.split() else kept)
    given = row.answer[part[0].start : part[-1].end]
    return {"context": context, "history": row.history, "question": row.question, "given_answer": given}


@dataclass
class ByChat:
    program: dspy.Module
    row: VerifyInputs
    whole: int = 3000
    part: int = 200  # Each claim is written out with its quote, and they must all fit one reply.
    asked: int = 3000
    least_relevance: float = 0.5

    def size(self, text: str) -> int:
        return len(text.encode()) // 3 + 1

    def checks(self, lines: Sequence[Span], part: Sequence[Span]) -> list[Check]:
        """A verdict of `incorrect` that names no fault falls on the sentences that the model left out, or on all."""
        reply, said = ask(self.program.check, shown(self.row, lines, part)), defaultdict(list)
        for claim in reply.claims:
            said[_sentence_of(claim, part)].append(claim)
        scores, is_incorrect = reply.get("scores"), reply.verdict == "incorrect"
        whole = log_odds(scores.get("incorrect", 0.0)) if scores else _SAID if is_incorrect else -_SAID
        blamed = []
        if is_incorrect and not any(claim.status in _FAULTY for claim in reply.claims):
            blamed = [sentence for sentence in part if sentence not in said] or list(part)
        return [_check(sentence, said[sentence], sentence in blamed, whole, lines) for sentence in part]

    def own_answer(self, lines: Sequence[Span]) -> str | None:
        own = ask(self.program.read, {"passage": laid_out(lines)[0], "question": self._question}).answer.strip()
        return None if not own or abstains(own) else own

    def likely_answer(self, lines: Sequence[Span]) -> tuple[str, float] | None:
        return (own, _SAID) if (own := self.own_answer(lines)) else None

    def relevance(self, response: str) -> float:
        reply = ask(self.program.relevance, {"question": self._question, "response": response})
        return float((reply.get("scores") or {reply.answers: 1.0}).get("yes", 0.0))

    @property
    def _question(self) -> str:
        return posed(self.row.question, self.row.history)


def _sentence_of(claim: CheckedClaim, part: Sequence[Span]) -> Span:
    holding = [each for each in part if claim.status in _FAULTY and _place(claim.faulty_words, each)]
    return max(holding or part, key=lambda each: SequenceMatcher(None, words(each.text), words(claim.claim)).ratio())


def _place(phrase: str, sentence: Span) -> tuple[int, int] | None:
    pattern = r"\W+".join(map(re.escape, re.findall(r"\w+", phrase)))
    found = re.search(rf"(?<!\w){pattern}(?!\w)", sentence.text, re.IGNORECASE) if pattern else None
    return (sentence.start + found.start(), sentence.start + found.end()) if found else None


def _check(sentence: Span, said: list[CheckedClaim], is_blamed: bool, whole: float, lines: Sequence[Span]) -> Check:
    """The verdict's odds make a sentence more or less sure, and never overrule what was said of it."""
    faults, everything = [claim for claim in said if claim.status in _FAULTY], (sentence.start, sentence.end)
    quoted = [line for claim in faults or said for line in _quoted(claim.quote, lines)]
    marks = [(_place(claim.faulty_words, sentence) or everything, claim.status == "contradicted") for claim in faults]
    marks += [(everything, False)] * is_blamed
    scored = []
    for word in re.finditer(r"\S+", sentence.text):
        start, end = sentence.start + word.start(), sentence.start + word.end()
        kinds = [is_contradicted for (first, last), is_contradicted in marks if first < end and start < last]
        scored.append(Word(start, end, _SAID if kinds else -_SAID, _SAID if quoted and any(kinds) else -_SAID))
    wanted = stems(sentence.text)
    evidence = dict.fromkeys(quoted, _SAID) or {line: -1 / (1 + len(wanted & line.stems)) for line in lines}
    is_claim = not said or any(claim.status != "no claim" for claim in said)
    lift = max(whole, 0.0) - _SAID if marks else min(whole, 0.0) + _SAID
    return Check(sentence, scored, lift, is_claim, evidence, bool(quoted))


def _quoted(quote: str, lines: Sequence[Span]) -> list[Span]:
    """The lines that a quote stands in. One of a word or two must be a whole line."""
    text, places = laid_out(lines)
    if found := locate(quote, [Passage(text=text)], "supports"):
        return [
            line for line, (start, end) in zip(lines, places, strict=True) if start < found.end and found.start < end
        ]
    return [line for line in lines if normalise(line.text) == normalise(quote)][:1]
