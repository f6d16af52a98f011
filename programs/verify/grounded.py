"""Read the answer beside its context, and score every word. The weakest claim decides."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import dspy

from veridic.inputs import VerifyInputs
from veridic.models.language import doubt_if_foreign
from veridic.programs.calibration import Calibration, Signals, sigmoid
from veridic.programs.calls import fan_out
from veridic.programs.outcome import outcome
from veridic.programs.questions import posed
from veridic.programs.unaided import lacks_model, on_own_model
from veridic.programs.verify.base import VERDICTS
from veridic.programs.verify.by_chat import ByChat
from veridic.programs.verify.by_reader import ByReader
from veridic.programs.verify.checks import Check, Judge, sentences_in
from veridic.programs.verify.citing import Citing
from veridic.programs.verify.narrowing import best_of, narrowed
from veridic.programs.verify.refusals import refused
from veridic.programs.verify.reporting import reported
from veridic.signatures import grounded
from veridic.text.citations import Marked
from veridic.text.lines import lines_of
from veridic.text.sameness import is_same_answer
from veridic.text.spans import Span, joined, windows_of
from veridic.text.words import occurs
from veridic.types import Claim, Finding

if TYPE_CHECKING:
    from veridic.reader.reader import Reader

NO_CLAIMS = "no_claims"
SIGNALS = ("word", "reply", "agrees")

SHORT_WORDS = 8  # An answer of up to so many is held against the context's own.
_QUESTION_TOKENS = 600  # Of the lines that a short answer's question is put to.
_REFUSAL = 3  # The most sentences of one.
_REPLYS_SAY = 0.25  # Against that of its worst word, where there is no calibration.


class GroundedVerify(dspy.Module):
    """A claim is `correct` if that scores `threshold` or more. Without a `reader`, the stages ask any LM."""

    def __init__(self, threshold: float = 0.5) -> None:
        super().__init__()
        self.threshold = threshold
        self.reader: Reader | None = None
        self.check = dspy.Predict(grounded.CheckAnswer)
        self.read = dspy.Predict(grounded.ReadAnswer)
        self.relevance = dspy.Predict(grounded.JudgeRelevance)
        self.calibration = Calibration(VERDICTS, SIGNALS)

    def forward(self, answer: str, context: Any, question: str | None = None, history: Any = None) -> dspy.Prediction:
        if lacks_model(self):
            return on_own_model(self, "verify", answer=answer, context=context, question=question, history=history)
        row = VerifyInputs.read({"question": question, "answer": answer, "context": context, "history": history})
        lines, question = lines_of(row.context), posed(row.question, row.history)
        marked = Marked(row.answer, row.context)
        row = row.model_copy(update={"answer": marked.plain})
        judge: Judge = ByReader(self.reader, question, row.answer) if self.reader else ByChat(self, row)
        if self.reader:
            doubt_if_foreign(f"{row.question} {row.answer}", joined(lines[:50]))
        checks = checked(judge, question, sentences_in(row.answer), lines)
        found = self.judged(judge, question, checks, row.answer) if lines else self.without_context(checks, row.answer)
        if self.reader and question and lines and found.get("supported_share") == 0 and len(checks) <= _REFUSAL:
            # To the reader, "it does not say" is false beside a context that does. Read alone, it claims nothing.
            alone = checked(judge, question, sentences_in(row.answer), [])
            if not any(check.is_claim or check.worst.fault > 0 for check in alone):
                checks, found = alone, self.decided(alone, row.answer, 0.0)
        if question and found["verdict"] == NO_CLAIMS:
            found |= refused(judge, question, lines)
        citing = Citing(marked, lines, partial(self.support, judge, question), self.threshold)
        return outcome(**citing.applied(found, checks))

    def judged(self, judge: Judge, question: str, checks: Sequence[Check], answer: str) -> dict[str, Any]:
        is_short = question and len(checks) == 1 and checks[0].is_claim and len(checks[0].words) <= SHORT_WORDS
        own = judge.own_answer(best_of([checks[0].ranked], _QUESTION_TOKENS, judge.size)) if is_short else None
        agrees = 0.0 if own is None else _agreement(answer, own, question)
        found = self.decided(checks, answer, agrees) | {"supported_answer": own}
        if question and found["verdict"] == "correct" and not is_short:
            said = windows_of([check.sentence for check in checks], judge.part, judge.size)
            relevance = max(fan_out(lambda part: judge.relevance(joined(part)), said))
            if relevance < judge.least_relevance:  # No rows fit a confidence for that.
                scores = {"correct": relevance, "incorrect": 1 - relevance}
                found |= {"verdict": "incorrect", "reason": "off_topic", "scores": scores, "confidence": None}
        return found

    def support(self, judge: Judge, question: str, words: Span, lines: Sequence[Span]) -> float:
        """The chance that these lines alone support those words of the answer."""
        (check,) = checked(judge, question, [words], lines)
        return _uncalibrated(check, check.worst.fault)

    def decided(self, checks: Sequence[Check], answer: str, agrees: float) -> dict[str, Any]:
        def chance(check: Check, word: float, is_weakest: bool = True) -> float:
            """That the sentence is correct, if that is its worst word's score.

            A calibration is fitted on answers' weakest claims. To any other sentence it would be too harsh.
            """
            scores, plain = self.calibration.scores(signals_of(check, agrees, word)), _uncalibrated(check, word)
            if not scores:
                return plain
            return scores["correct"] if is_weakest and check.is_claim else max(scores["correct"], plain)

        def own_chance(check: Check, word: float) -> float:
            return chance(check, word, check is weakest)

        weakest = min(checks, key=lambda check: chance(check, check.worst.fault))
        read = [(check, *reported(check, answer, partial(own_chance, check), self.threshold)) for check in checks]
        least = min(claim.score for _, claim, _ in read)
        values = signals_of(weakest, agrees, weakest.worst.fault)
        scores = {"correct": least, "incorrect": 1 - least}
        found = _summed([(claim, own) for check, claim, own in read if own or check.is_claim])
        if found["claims"]:
            found |= {"scores": scores, "confidence": self.calibration.confidence(found["verdict"], scores, values)}
        return found | {"steps": [Signals(values=values)]}

    def without_context(self, checks: Sequence[Check], answer: str) -> dict[str, Any]:
        """Nothing supports a claim, whatever it scores. The reading only tells a claim from a refusal."""
        claims = (replace(each, words=[w._replace(fault=0.0) for w in each.words]) for each in checks if each.is_claim)
        failed = [reported(check, answer, lambda _: 0.0, self.threshold) for check in claims]
        return _summed(failed) | {"warnings": ["The context is empty."]}


def checked(judge: Judge, question: str, sentences: Sequence[Span], lines: Sequence[Span]) -> list[Check]:
    """A long answer is read in parts. Each opens with the last sentence of the one before, to say who "she" is."""
    parts = windows_of(sentences, judge.part, judge.size)
    readings = fan_out(
        lambda pair: judge.checks(*pair), zip(narrowed(judge, question, parts, lines), parts, strict=True)
    )
    first = {check.sentence: check for checks in reversed(readings) for check in checks}
    return [first[sentence] for sentence in sentences]


def _agreement(given: str, own: str, question: str) -> float:
    """An answer that holds the context's own and says more, as "not Ines" does, is neither it nor another."""
    return 1.0 if occurs(given, own) or is_same_answer(given, own, question) else 0.0 if occurs(own, given) else -1.0


def _uncalibrated(check: Check, word: float) -> float:
    return sigmoid(-word - _REPLYS_SAY * check.lift)


def signals_of(check: Check, agrees: float, word: float) -> dict[str, float]:
    """The reply's own score is its worst word's to answer for. One fault must not condemn the other sentences."""
    return {"word": word, "reply": word + check.lift, "agrees": agrees}


def _summed(read: Sequence[tuple[Claim, list[Finding]]]) -> dict[str, Any]:
    claims, findings = [claim for claim, _ in read], [finding for _, own in read for finding in own]
    if not claims:
        return {"verdict": NO_CLAIMS, "claims": [], "findings": []}
    failed = [claim for claim in claims if claim.reason]
    quotes = {repr(quote): quote for claim in failed or claims for quote in claim.evidence}
    return {
        "verdict": "incorrect" if failed else "correct",
        "reason": min((finding.kind for finding in findings), default=None),
        "claims": claims,
        "findings": findings,
        "supported_share": 1 - len(failed) / len(claims),
        "evidence": list(quotes.values()),
    }
