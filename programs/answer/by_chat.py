"""A row of `answer`, as a chat model is asked it: gather possible answers, and hold each against its quote.

An open question gets them by reading the passages apart, and unless that settles it, together. A closed one, with
choices or a yes or no, brings its own.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import ANSWERED, abstains
from veridic.programs.answer.candidates import (
    LEAST,
    Candidate,
    differ_in_a_detail,
    distinct,
    is_about_another,
    is_rewording,
    likeness,
    stating,
    with_lead,
)
from veridic.programs.answer.findings import Findings, Quoted
from veridic.programs.calibration import sigmoid
from veridic.programs.calls import ask, fan_out
from veridic.programs.questions import posed, wants_yes_or_no
from veridic.programs.scoring import odds, scores_of
from veridic.signatures import grounded
from veridic.signatures.answer import CONFLICT, UNANSWERABLE
from veridic.text.spans import Span, bearing_on, covering, joined, sentences_of, windows_of
from veridic.text.words import occurs, stems

if TYPE_CHECKING:
    from veridic.programs.answer.grounded import GroundedAnswer

SIGNALS = (*LEAST, "lead", "alike", "clash", "closed", "closed_support", "closed_rival", "named")

# Of the context, for one reading: apart, together, of one option, and of all the options.
WINDOW_CHARACTERS, TOGETHER_CHARACTERS, OPTION_CHARACTERS, OPTIONS_CHARACTERS = 1600, 1000, 600, 2000
_MOST_CANDIDATES = 3
_FAINT = -4.0  # A phrase that was found less surely than this is no rival.
_MOST_LEAD = 8.0
_SURE = 3.0  # For a phrase from a model that gives no scores.
_CLEAR, _UNRIVALLED, _AGREED = 12.0, 2.0, 6.0  # Strengths that spare the reading together, and what it then counts.


class ByChat:
    def __init__(self, program: "GroundedAnswer") -> None:
        self._stages = program

    def findings(self, row: AnswerInputs) -> Findings:
        question, sentences = posed(row.question, row.history), sentences_of(row.context)
        if row.choices or wants_yes_or_no(row.question):
            return self.closed(question, row.choices, sentences)
        found = self.apart(question, sentences)
        if found and found[0].strength >= _CLEAR and all(each.strength <= _UNRIVALLED for each in found[1:]):
            found = [replace(found[0], together=_AGREED)]
        else:
            found = self.together(question, sentences, found)
        if not found:
            return Findings(dict.fromkeys(SIGNALS, 0.0) | LEAST)
        best, *others = found
        standing = (each for each in others if each.found + each.support > 0)  # Read together, one side always loses.
        rivals = (each for each in standing if not is_about_another(each, best, question, sentences))
        rival = next((each for each in rivals if self.differ(question, best, each)), None)
        signals = best.readings()
        if rival:
            clash = min(_both_ways(self._stages.contradict, {}, sentence=best.quote.text, claim=rival.quote.text))
            clash *= min(max(rival.strength / _CLEAR, 0.0), 1.0)  # Sentences on different things also seem to clash.
            signals |= {"alike": likeness(best.quote, rival.quote), "clash": clash}
        return _findings(found, rival, signals, _leading_to(best.quote, question, sentences))

    def apart(self, question: str, sentences: list[Span]) -> list[Candidate]:
        """Each window's answer. The best one's window is read again without it, since a rival may stand beside it."""
        windows = passage_windows(sentences)
        found = [each for each in fan_out(lambda window: self.found_in(window, question), windows) if each]
        if found and (best := max(found, key=attrgetter("found"))).found > 0:
            window = next(each for each in windows if best.quote in each)
            rest = [each for each in window if each != best.quote and not occurs(best.answer, each.text)]
            found += filter(None, [rest and self.found_in(rest, question)])
        found.sort(key=attrgetter("found"), reverse=True)
        kept = distinct(found[:1] + [each for each in found[1:] if each.found > _FAINT], question, _MOST_CANDIDATES)
        return fan_out(lambda each: self.checked(each, question, with_lead(each.quote, sentences)), kept)

    def found_in(self, window: list[Span], question: str) -> Candidate | None:
        reply = ask(self._stages.find, {"passage": joined(window), "question": question})
        phrase, scores = reply.phrase.strip(), reply.get("scores")
        if not phrase or abstains(phrase):
            return None
        quote = stating(phrase, question, window) or covering(phrase, window, WINDOW_CHARACTERS)[0]
        return Candidate(phrase, quote, odds(scores, reply.phrase, UNANSWERABLE) if scores else _SURE)

    def checked(self, candidate: Candidate, question: str, evidence: list[Span]) -> Candidate:
        claim = grounded.AS_A_CLAIM.format(question=question, answer=candidate.answer.rstrip("."))
        scores = scores_of(self._stages.judge, evidence=joined(evidence), claim=claim)
        return replace(candidate, support=odds(scores, "correct", "incorrect"))

    def together(self, question: str, sentences: list[Span], found: list[Candidate]) -> list[Candidate]:
        """One reading joins facts across passages, and weighs the candidates against that and against no answer."""
        evidence = sorted(
            {*(each.quote for each in found), *covering(question, sentences, TOGETHER_CHARACTERS, hops=True)}
        )
        asked = {"passage": joined(evidence), "question": question}
        own = ask(self._stages.read, asked).answer.strip()
        own = UNANSWERABLE if not own or abstains(own) else own
        is_new = own != UNANSWERABLE and not any(is_rewording(own, each.answer, question) for each in found)
        if is_new and (quote := stating(own, question, evidence)):
            found = [*found, self.checked(Candidate(own, quote), question, with_lead(quote, sentences))]
        if not found:
            return []
        choices = list(dict.fromkeys([*(each.answer for each in found), own, UNANSWERABLE]))
        scores = scores_of(self._stages.choose, **asked, choices=choices)

        def weighed(candidate: Candidate) -> Candidate:
            wordings = [candidate.answer, *[own] * is_rewording(own, candidate.answer, question)]
            fuller = occurs(candidate.answer, own) and occurs(own, candidate.quote.text) and own != UNANSWERABLE
            answer = own if fuller and not occurs(own, candidate.answer) else candidate.answer
            return replace(
                candidate, answer=answer, together=max(odds(scores, each, UNANSWERABLE) for each in wordings)
            )

        return sorted(map(weighed, found), key=attrgetter("strength"), reverse=True)

    def differ(self, question: str, first: Candidate, second: Candidate) -> bool:
        """Two answers from one sentence are two readings of it, and no disagreement."""
        if first.quote.text == second.quote.text or is_rewording(first.answer, second.answer, question):
            return False
        if differ_in_a_detail(first.answer, second.answer):
            return True
        return (
            max(_both_ways(self._stages.compare, {"question": question}, first=first.answer, second=second.answer))
            < 0.5
        )

    def closed(self, question: str, choices: list[str], sentences: list[Span]) -> Findings:
        """Options need not exclude each other, so only another passage can give a rival."""
        found = fan_out(lambda option: self.best_case(option, question, sentences), choices or ["yes", "no"])
        if choices:
            passage = passage_for_options(question, choices, sentences)
            scores = scores_of(self._stages.pick, passage=passage, question=question, options=choices)
            found = [replace(each, together=math.log(scores[each.answer])) for each in found]
        found.sort(key=attrgetter("strength"), reverse=True)
        best, *others = found
        elsewhere = [each for each in others if each.support > 0 and each.quote.passage != best.quote.passage]
        rival = max(elsewhere, key=attrgetter("support"), default=None)
        signals = {"closed": 1.0, "closed_support": best.support}
        if choices and (wanted := stems(best.answer)):  # Entailment is often in doubt of a long option that is there.
            signals["named"] = len(wanted & stems(joined(sentences))) / len(wanted)
        if rival:
            signals["closed_rival"] = max(0.0, min(best.support, rival.support))
        return _findings(found, rival, signals, [best.quote])

    def best_case(self, option: str, question: str, sentences: list[Span]) -> Candidate:
        """An option on the evidence that supports it best: that of one passage, or of all."""
        ranked = covering(f"{option} {question}", sentences, OPTION_CHARACTERS)
        passages = list(dict.fromkeys(each.passage for each in ranked))[:_MOST_CANDIDATES]
        parts = [[each for each in ranked if each.passage == passage] for passage in passages]
        cases = fan_out(
            lambda part: self.checked(Candidate(option, part[0]), question, part), parts + [ranked] * (len(parts) > 1)
        )
        return max(cases, key=attrgetter("support"))


def _findings(
    found: list[Candidate], rival: Candidate | None, signals: dict[str, float], quotes: list[Span]
) -> Findings:
    best = found[0]
    lead = min([_MOST_LEAD, *(best.strength - each.strength for each in found[1:])])
    stands = sigmoid(signals.get("closed_support", best.strength))
    contested = sigmoid(signals.get("closed_rival", rival.strength)) if rival else 0.0
    return Findings(
        dict.fromkeys(SIGNALS, 0.0) | signals | {"lead": lead},
        {ANSWERED: stands * (1 - contested), UNANSWERABLE: 1 - stands, CONFLICT: stands * contested},
        Quoted(best.answer, quotes),
        [Quoted(each.answer, [each.quote]) for each in (best, rival)] if rival else [],
        [each.as_step() for each in found],
    )


def _leading_to(quote: Span, question: str, sentences: list[Span]) -> list[Span]:
    """The quote, and any sentence that links it to the rest of the question."""
    links = quote.stems - stems(question)
    ranked = covering(question, sentences, TOGETHER_CHARACTERS, hops=True)
    return bearing_on(question, [quote, *(each for each in ranked if each != quote and len(each.stems & links) > 1)])


def _both_ways(stage: dspy.Predict, fixed: Mapping[str, str], **pair: str) -> list[float]:
    """The score of yes, with the two inputs of `pair` as they are, and swapped."""
    orders = [pair, dict(zip(pair, reversed(pair.values()), strict=True))]
    return fan_out(lambda order: scores_of(stage, **fixed, **order)["yes"], orders)


def passage_windows(sentences: list[Span]) -> list[list[Span]]:
    passages = (list(passage) for _, passage in groupby(sentences, attrgetter("passage")))
    return [window for passage in passages for window in windows_of(passage, WINDOW_CHARACTERS)]


def passage_for_options(question: str, choices: list[str], sentences: list[Span]) -> str:
    return joined(covering(" ".join([question, *choices]), sentences, OPTIONS_CHARACTERS))
