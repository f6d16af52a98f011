"""Split the answer into claims, and hold each against the sentences that bear on it. The weakest claim decides.

A short answer to a question is no sentence to judge. There the reader finds the evidence's own answer, without seeing
the given one, and the two are compared.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import dspy
from pydantic_core import to_jsonable_python

from veridic.evidence.claims import Claim, claims_in
from veridic.evidence.figures import missing_figures
from veridic.evidence.referents import is_clause
from veridic.evidence.sameness import is_same_answer
from veridic.evidence.spans import Span, bearing_on, covering, joined, sentences_of
from veridic.evidence.text import occurs, stems, words
from veridic.inputs import VerifyInputs
from veridic.programs.calibration import Calibration, Signals, sigmoid
from veridic.programs.calls import ask, fan_out
from veridic.programs.outcome import outcome
from veridic.programs.questions import posed
from veridic.programs.scoring import odds, scores_of
from veridic.programs.verify.base import VERDICTS
from veridic.signatures import grounded
from veridic.signatures.answer import UNANSWERABLE
from veridic.types import Passage

NO_CLAIMS = "no_claims"
SIGNALS = ("support", "review", "unread", "missing_figure", "short", "preference", "absent")

CLAIM_CHARACTERS, QUESTION_CHARACTERS = 900, 2000  # Of evidence, for one reading.
SHORT_WORDS = 8
_SURE = 3.0  # The log-odds given to what code has settled, and the most that a reader's preference counts for.
# Support beyond these bounds is clear without a review, and is given the review that such claims get on average.
_CLEARLY_NOT, _CLEARLY, _REVIEW_IF_NOT, _REVIEW_IF_SO = -6.0, 3.9, -0.9, 3.3
_COPIED = 6.0
_ENOUGH_READ = 0.5  # Of the context. With less, evidence may have been missed.
_LEAST_RELEVANCE = 0.15
_YES_OR_NO = re.compile(r"(yes|no)(?:[.,!;:]| [-–—]|$)", re.IGNORECASE)
_ECHO = re.compile(r"(?:it|they|he|she|you|there) (?:did|does|do|is|are|was|were|can|has|have)(n?['’]t| ?not)?", re.I)


@dataclass(frozen=True)
class Check:
    """What was found of one claim. `chance`, that it is correct, is the reader's own until it is calibrated."""

    claim: Claim
    signals: dict[str, float]
    chance: float
    quotes: list[Span]
    own_answer: str | None = None
    own_quotes: Sequence[Span] = ()


class GroundedVerify(dspy.Module):
    """A claim is `correct` if that scores `threshold` or more."""

    def __init__(self, threshold: float = 0.5) -> None:
        super().__init__()
        self.threshold = threshold
        self.judge = dspy.Predict(grounded.JudgeClaim)
        self.review = dspy.Predict(grounded.ReviewClaim)
        self.contradict = dspy.Predict(grounded.JudgeContradiction)
        self.read = dspy.Predict(grounded.ReadAnswer)
        self.choose = dspy.Predict(grounded.ChooseAnswer)
        self.relevance = dspy.Predict(grounded.JudgeRelevance)
        self.calibration = Calibration(VERDICTS, SIGNALS)

    def forward(self, answer: str, context: Any, question: str | None = None, history: Any = None) -> dspy.Prediction:
        row = VerifyInputs.read({"question": question, "answer": answer, "context": context, "history": history})
        claims, sentences, question = claims_in(row.answer), sentences_of(row.context), posed(row.question, row.history)
        if not claims:
            return outcome(verdict=NO_CLAIMS, claims=[])
        if not sentences:
            warning = "The context is empty, so no model was asked."
            return outcome(verdict="incorrect", reason="unsupported", warnings=[warning])
        first = claims[0].statement.removesuffix(".")
        if question and (echo := _ECHO.fullmatch(first)):
            first = "no" if echo[1] else "yes"
        if question and (opening := _YES_OR_NO.match(first)):
            word = self.compared(claims[0], opening[1].lower(), question, sentences)
            if len(words(first)) > 1:  # "No, it costs 3 euros" must hold twice over.
                word = min(word, self.judged(claims[0], sentences), key=self.chance)
            return self.decided([word, *fan_out(lambda claim: self.judged(claim, sentences), claims[1:])])
        if is_short_answer(claims, question):
            return self.decided([self.compared(claims[0], first, question, sentences)])
        checks = fan_out(lambda claim: self.judged(claim, sentences), claims)
        return self.decided(checks, self.relevance_of(claims, question) if question else 1.0)

    def relevance_of(self, claims: list[Claim], question: str) -> float:
        said = sentences_of([Passage(text=" ".join(claim.statement for claim in claims))])
        response = joined(covering(question, said, QUESTION_CHARACTERS))
        return scores_of(self.relevance, question=question, response=response)["yes"]

    def judged(self, claim: Claim, sentences: list[Span]) -> Check:
        evidence = covering(claim.statement, sentences, CLAIM_CHARACTERS)
        asked, context = {"evidence": joined(evidence), "claim": claim.statement}, joined(sentences)
        is_copied = claim.is_code and _stands_in(claim.statement, context)  # Readers make little of a command.
        support = _COPIED if is_copied else odds(scores_of(self.judge, **asked), "correct", "incorrect")
        if _CLEARLY_NOT <= support <= _CLEARLY:
            review = odds(scores_of(self.review, **asked), "yes", "no")
        else:
            review = _REVIEW_IF_SO if support > 0 else _REVIEW_IF_NOT
        signals = {
            "support": support,
            "review": review,
            "unread": min(max(math.log(_ENOUGH_READ * len(context) / len(asked["evidence"])), 0.0), 1.0),
            "missing_figure": bool(missing_figures(claim.statement, context)),
        }
        return Check(claim, signals, sigmoid((support + review) / 2), bearing_on(claim.statement, evidence))

    def compared(self, claim: Claim, given: str, question: str, sentences: list[Span]) -> Check:
        evidence = covering(question, sentences, QUESTION_CHARACTERS, hops=True)
        asked = {"passage": joined(evidence), "question": question}
        own = ask(self.read, asked).answer.strip() or UNANSWERABLE
        if written := re.search(rf"(?<!\w){re.escape(given)}(?!\w)", asked["passage"], re.IGNORECASE):
            given = written[0]  # A reader's likelihoods depend on case.
        signals = {"short": 1.0, "preference": _SURE}
        if not is_same_answer(given, own, question):
            scores = scores_of(self.choose, **asked, choices=[given, own])
            signals["preference"] = min(odds(scores, given, own), _SURE)
            signals["absent"] = 0.0 if _YES_OR_NO.match(given) else _absent_share(given, joined(sentences))
        sources = _stating(own, question, evidence)
        quotes = _stating(given, question, evidence) or sources
        return Check(claim, signals, sigmoid(signals["preference"]), quotes, own if sources else None, sources)

    def chance(self, check: Check) -> float:
        scores = self.calibration.scores(_all(check.signals))
        return scores["correct"] if scores else check.chance

    def decided(self, checks: list[Check], relevance: float = 1.0) -> dspy.Prediction:
        claims, weakest = fan_out(self.reported, checks), min(checks, key=self.chance)
        failed = [claim for claim in claims if claim["verdict"] == "incorrect"]
        chance, reason = self.chance(weakest), min((claim["reason"] for claim in failed), default=None)
        off_topic = not failed and relevance < _LEAST_RELEVANCE
        if off_topic:
            chance, reason = relevance, "off_topic"
        verdict, scores = "incorrect" if reason else "correct", {"correct": chance, "incorrect": 1 - chance}
        values = _all(weakest.signals)
        quotes = {repr(quote): quote for claim in failed or claims for quote in claim["evidence"]}
        return outcome(
            verdict=verdict,
            reason=reason,
            scores=scores,
            confidence=None if off_topic else self.calibration.confidence(verdict, scores, values),  # No rows fit that.
            supported_answer=checks[0].own_answer,
            claims=claims,
            supported_share=1 - len(failed) / len(claims),
            evidence=list(quotes.values()),
            steps=[Signals(values=values)],
        )

    def reported(self, check: Check) -> dict[str, Any]:
        """A claim as the result shows it. One that fails is `contradicted` only if a sentence can be quoted."""
        chance, statement = self.chance(check), check.claim.statement
        found = {
            "verdict": "correct",
            "reason": None,
            "evidence": [span.as_evidence("supports") for span in check.quotes],
        }
        if chance < self.threshold:
            if "short" in check.signals:
                against = list(check.own_quotes) if check.signals["preference"] < 0 else []
            else:
                scores = (scores_of(self.contradict, sentence=span.text, claim=statement) for span in check.quotes)
                against = [span for span, score in zip(check.quotes, scores, strict=True) if score["yes"] > 0.5]
            reason = "contradicted" if against else "unsupported"
            found = {
                "verdict": "incorrect",
                "reason": reason,
                "evidence": [span.as_evidence("refutes") for span in against],
            }
        place = {"start": check.claim.start, "end": check.claim.end, "statement": statement, "score": chance}
        return dict(to_jsonable_python(place | found))


def is_short_answer(claims: Sequence[Claim], question: str) -> bool:
    if not question or len(claims) != 1:
        return False
    said = claims[0].statement.removesuffix(".")
    return len(words(said)) <= SHORT_WORDS and not is_clause(said)


def _stating(answer: str, question: str, evidence: list[Span]) -> list[Span]:
    """The sentence that holds a short answer. A yes or no stands in none, and rests on those about the question."""
    if _YES_OR_NO.match(answer):
        return bearing_on(question, evidence, fewest=1)
    return [span for span in evidence if occurs(answer, span.text)][:1]


def _stands_in(code: str, context: str) -> bool:
    return bool(re.search(rf"(?<![\w/-]){re.escape(code)}(?![\w/-]|[.,]\w)", context))


def _absent_share(answer: str, context: str) -> float:
    if missing_figures(answer, context):
        return 1.0
    wanted = {stem for stem in stems(answer) if stem.isalpha()}
    return len(wanted - stems(context)) / max(1, len(wanted))


def _all(signals: dict[str, float]) -> dict[str, float]:
    return {name: float(signals.get(name, 0.0)) for name in SIGNALS}
