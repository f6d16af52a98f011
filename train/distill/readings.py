"""What a trace teaches the readers of `grounded`: the calls that its program would make, with the right replies."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from veridic.evidence.claims import claims_in
from veridic.evidence.spans import covering, joined, sentences_of, windows_of
from veridic.evidence.text import occurs
from veridic.inputs import AnswerInputs, StanceInputs, VerifyInputs
from veridic.programs.answer import grounded as answer
from veridic.programs.questions import posed, wants_yes_or_no
from veridic.programs.stance import grounded as stance
from veridic.programs.verify import grounded as verify
from veridic.signatures.answer import UNANSWERABLE
from veridic.train.distill.teachers import Call
from veridic.types import Passage, Result


def _for_answer(program: answer.GroundedAnswer, row: AnswerInputs, trace: Result) -> Iterator[Call]:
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
    """An incorrect answer of several claims teaches nothing unless its trace says which ones fail."""
    claims, sentences, question = claims_in(row.answer), sentences_of(row.context), posed(row.question, row.history)
    if not sentences or trace.reason == "off_topic":
        return
    if verify.is_short_answer(claims, question):
        passage = joined(covering(question, sentences, verify.QUESTION_CHARACTERS, hops=True))
        if trace.verdict == "correct":
            reply = {"answer": claims[0].statement.removesuffix(".")}
            yield Call(name="read", inputs={"passage": passage, "question": question}, outputs=reply)
        return
    chance = (trace.scores or {}).get("correct") if len(claims) == 1 else None
    alike = [{"statement": claim.statement, "verdict": trace.verdict, "score": chance} for claim in claims]
    for claim in trace.claims or (alike if len(claims) == 1 or trace.verdict == "correct" else ()):
        statement, holds, score = str(claim["statement"]), claim["verdict"] == "correct", claim["score"]
        asked = {"evidence": joined(covering(statement, sentences, verify.CLAIM_CHARACTERS)), "claim": statement}
        for name, field, yes, no in [
            ("judge", "verdict", "correct", "incorrect"),
            ("review", "borne_out", "yes", "no"),
        ]:
            scores = {yes: score, no: 1 - score} if isinstance(score, float) else None
            yield Call(name=name, inputs=asked, outputs={field: yes if holds else no}, scores=scores)


def _for_stance(program: stance.GroundedStance, row: StanceInputs, trace: Result) -> Iterator[Call]:
    """A side is some window's, and the trace does not say which. So only a neutral text may have several."""
    windows = windows_of(sentences_of([Passage(text=row.text)]), stance.WINDOW_CHARACTERS)
    if len(windows) == 1 or trace.verdict == "neutral":
        asked = {"text": joined(windows[0]), "target": program.described(row)}
        yield Call(name="label", inputs=asked, outputs={"stance": trace.verdict}, scores=trace.scores)


# For each program: how its calls are made, and the stages that can be taught. The first one's reader is the default.
READINGS: dict[type, tuple[Callable[[Any, Any, Result], Iterator[Call]], tuple[str, ...]]] = {
    answer.GroundedAnswer: (_for_answer, ("find", "read", "pick")),
    verify.GroundedVerify: (_for_verify, ("judge", "review", "read")),
    stance.GroundedStance: (_for_stance, ("label",)),
}
