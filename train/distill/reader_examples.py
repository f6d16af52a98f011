"""What a trace teaches a student of `grounded`: the calls that its program would make, with the right replies."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from veridic.inputs import AnswerInputs, StanceInputs, VerifyInputs
from veridic.programs.answer import by_chat as answer
from veridic.programs.answer.grounded import GroundedAnswer
from veridic.programs.questions import posed, wants_yes_or_no
from veridic.programs.stance import grounded as stance
from veridic.programs.verify import grounded as verify
from veridic.programs.verify.by_chat import shown
from veridic.programs.verify.checks import sentences_in
from veridic.programs.verify.narrowing import best_of, matcher
from veridic.signatures.answer import UNANSWERABLE
from veridic.text.lines import lines_of
from veridic.text.spans import covering, joined, sentences_of, windows_of
from veridic.text.words import occurs
from veridic.train.distill.teachers import Call
from veridic.types import Claim, Finding, Passage, Result

# The longest part of an answer, and the longest such part with its context, that fit the default --max-length.
_PART_CHARACTERS, _READING_CHARACTERS = 1500, 3400


def _for_answer(program: GroundedAnswer, row: AnswerInputs, trace: Result) -> Iterator[Call]:
    question, sentences = posed(row.question, row.history), sentences_of(row.context)
    answers = [trace.answer] if trace.answer else trace.candidates
    if trace.answer in row.choices:
        passage = answer.passage_for_options(question, row.choices, sentences)
        asked = {"passage": passage, "question": question, "options": row.choices}
        yield Call(name="pick", inputs=asked, outputs={"answer": trace.answer})
    if row.choices or wants_yes_or_no(row.question) or not (answers or trace.verdict == UNANSWERABLE):
        return
    windows = list(map(joined, answer.passage_windows(sentences)))
    phrases = {window: next(filter(None, (_written(each, window) for each in answers)), None) for window in windows}
    holding = [window for window in windows if phrases[window]]
    lacking = [window for window in windows if not any(occurs(each, window) for each in answers)]
    for window in [*holding, *lacking[: max(1, len(holding))]] if holding or not answers else ():
        phrase = phrases[window] or UNANSWERABLE
        yield Call(name="find", inputs={"passage": window, "question": question}, outputs={"phrase": phrase})
    passage = joined(covering(question, sentences, answer.TOGETHER_CHARACTERS, hops=True))
    if trace.verdict == UNANSWERABLE or occurs(trace.answer or "", passage):
        reply = {"answer": trace.answer or UNANSWERABLE}
        yield Call(name="read", inputs={"passage": passage, "question": question}, outputs=reply)


def _written(phrase: str, text: str) -> str | None:
    found = re.search(rf"(?<!\w){re.escape(phrase)}(?!\w)", text, re.IGNORECASE)
    return found[0] if found else None


def _for_verify(program: verify.GroundedVerify, row: VerifyInputs, trace: Result) -> Iterator[Call]:
    """An incorrect answer of several parts teaches nothing unless its trace says where it fails."""
    lines, parts = lines_of(row.context), windows_of(sentences_in(row.answer), _PART_CHARACTERS)
    faults = [each for each in trace.findings or () if each.kind != "miscited"]
    is_located = bool(faults) or trace.verdict == "correct"
    if not lines or trace.reason == "off_topic" or not (is_located or len(parts) == 1):
        return
    matching = matcher(posed(row.question, row.history), lines)
    for part in parts:
        start, end = part[0].start, part[-1].end
        room = _READING_CHARACTERS - (end - start)
        kept = lines if len(joined(lines)) <= room else best_of(list(map(matching, part)), room, len) or lines[:1]
        findings = [each for each in faults if start <= each.start < end]
        claims = [
            each for claim in trace.claims or () if start <= claim.start < end for each in _checked(claim, findings)
        ]
        yield Call(
            name="check",
            inputs=shown(row, kept, part),
            outputs={"claims": claims, "verdict": "correct" if is_located and not findings else "incorrect"},
            scores=trace.scores if len(parts) == 1 else None,
            faults=[(each.start - start, each.end - start) for each in findings] if is_located else None,
        )


def _checked(claim: Claim, findings: list[Finding]) -> list[dict[str, str]]:
    """A claim as a chat model would write it: once for each of its findings."""
    said = {"claim": claim.statement, "quote": claim.evidence[0].quote if claim.evidence else "none"}
    faults = [(each.text, str(each.kind)) for each in findings if claim.start <= each.start < claim.end]
    return [{**said, "faulty_words": words, "status": status} for words, status in faults or [("none", "supported")]]


def _for_stance(program: stance.GroundedStance, row: StanceInputs, trace: Result) -> Iterator[Call]:
    """A trace does not say which window of a long text took the side. So a long text is used only if it is neutral."""
    windows = windows_of(sentences_of([Passage(text=row.text)]), stance.WINDOW_CHARACTERS)
    if len(windows) == 1 or trace.verdict == "neutral":
        asked = {"text": joined(windows[0]), "target": program.described(row)}
        yield Call(name="label", inputs=asked, outputs={"stance": trace.verdict}, scores=trace.scores)


READER_EXAMPLES: dict[type, Callable[[Any, Any, Result], Iterator[Call]]] = {
    GroundedAnswer: _for_answer,
    verify.GroundedVerify: _for_verify,
    stance.GroundedStance: _for_stance,
}
