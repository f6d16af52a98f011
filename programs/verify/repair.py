"""`grounded`, and then the answer without its faults. The reader checks each draft, until one passes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dspy

from veridic.inputs import VerifyInputs
from veridic.models.faults import PASSING_FAULTS, ROW_FAULTS, as_row_error
from veridic.programs.calls import ask, disown, fan_out
from veridic.programs.flow import Flow, Link, flow_for
from veridic.programs.unaided import lacks_model, on_own_model, with_own_model
from veridic.programs.verify.by_reader import ByReader
from veridic.programs.verify.checks import Check
from veridic.programs.verify.grounded import GroundedVerify
from veridic.programs.verify.repair_drafts import Faulty, faulty_in, redrafted
from veridic.programs.verify.repair_phrases import swapped
from veridic.settings import Settings
from veridic.signatures.repair import NOTHING, RewriteSentence
from veridic.text.citations import Marked
from veridic.text.clauses import without_clauses
from veridic.text.lines import lines_of
from veridic.text.markdown import content_of, has_same_marks
from veridic.text.words import normalise
from veridic.types import Finding, Passage, Step

_FINE_DRAFTS = 2  # Later ones lose whole sentences, since each draft costs a reading.
_NO_CLAIM = "Nothing is left of the answer: no claim of it passed the check."
_OFF_TOPIC = "Nothing is left of the answer: what the context supports of it does not answer the question."


class Draft(Step):
    """A repair, and the reader's verdict on it."""

    stage: str = "draft"
    text: str
    verdict: str
    reason: str | None


class _Doubts(Step):
    """The findings that each claim would have as the weakest, as it may be once the others are gone."""

    stage: str = "doubts"
    findings: list[Finding]


@dataclass(frozen=True)
class Mend:
    """New words for a sentence, if there are any, and the chat model's reply that gave them."""

    text: str | None = None
    reply: dspy.Prediction | None = None
    warning: str | None = None


class RepairingVerify(GroundedVerify):
    """The verdict, claims and findings are those of the given answer. Without a `reader`, any LM rewrites."""

    def __init__(self, threshold: float = 0.5) -> None:
        super().__init__(threshold)
        self.rewrite = dspy.Predict(RewriteSentence)
        self.checking = Settings.checked()  # Of the reader that checks an LM's repairs.

    def forward(self, answer: str, context: Any, question: str | None = None, history: Any = None) -> dspy.Prediction:
        if lacks_model(self):
            return on_own_model(self, "verify", answer=answer, context=context, question=question, history=history)
        row = VerifyInputs.read({"question": question, "answer": answer, "context": context, "history": history})
        result, faulty = self.examined(row, row.answer)
        if result.verdict != "incorrect":
            return result.copy(repaired=row.answer, repair="unchanged")
        if result.reason == "off_topic":
            return result.copy(repaired="", repair="nothing_left", warnings=[*result.warnings, _OFF_TOPIC])
        mends = fan_out(lambda each: self.mended(each, row, result.supported_answer), faulty)
        drafts = self.drafts(row, dict(zip(faulty, mends, strict=True)))
        repaired = drafts[-1].text if drafts and drafts[-1].verdict == "correct" else ""
        kept = [mend for mend in mends if mend.text and mend.text in repaired]
        disown(mend.reply for mend in mends if mend.reply and mend not in kept and (mend.text or not repaired))
        warnings = [*result.warnings, *dict.fromkeys(mend.warning for mend in mends if mend.warning)]
        if not repaired:
            warnings.append(_OFF_TOPIC if drafts and drafts[-1].reason == "off_topic" else _NO_CLAIM)
        how = "nothing_left" if not repaired else "removed" if not kept else "replaced" if self.reader else "rewritten"
        return result.copy(repaired=repaired, repair=how, warnings=warnings, steps=[*result.steps, *drafts])

    def examined(self, row: VerifyInputs, answer: str) -> tuple[dspy.Prediction, list[Faulty]]:
        result, marked = super().forward(answer, row.context, row.question, row.history), Marked(answer, row.context)
        findings = list(result.findings)
        for doubts in [step for step in result.steps if isinstance(step, _Doubts)]:
            result.steps.remove(doubts)
            places = (marked.place(each.start, each.end) for each in doubts.findings)
            findings = [
                each.model_copy(update={"start": start, "end": end})
                for each, (start, end) in zip(doubts.findings, places, strict=True)
            ]
        return result, list(faulty_in(marked, result.claims, findings))

    def decided(self, checks: Sequence[Check], answer: str, agrees: float) -> dict[str, Any]:
        decided, found = super().decided, super().decided(checks, answer, agrees)
        alone = [finding for check in checks for finding in decided([check], answer, agrees)["findings"]]
        return found | {"steps": [*found["steps"], _Doubts(findings=alone)]}

    def drafts(self, row: VerifyInputs, mends: dict[Faulty, Mend]) -> list[Draft]:
        """Each but the last failed. After the first they only shrink, and a mend that failed gives way to a cut."""
        checker = self if self.reader else with_own_model(self, "verify", self.checking)
        cuts = {mend.text: _cut(faulty) for faulty, mend in mends.items() if mend.text}
        changes = {faulty: mend.text or (None if mend.reply else _cut(faulty)) for faulty, mend in mends.items()}
        text, drafts = row.answer, list[Draft]()
        while changes and (text := redrafted(before := text, row.context, changes)).strip() and text != before:
            result, faulty = checker.examined(row, text)
            drafts.append(Draft(text=text, verdict=result.verdict, reason=result.reason))
            is_fine = len(drafts) < _FINE_DRAFTS
            changes = {each: cuts.pop(each.text, _cut(each)) if is_fine else None for each in faulty}
        return drafts

    def mended(self, faulty: Faulty, row: VerifyInputs, own_answer: str | None) -> Mend:
        if not any(each.evidence for each in faulty.findings):
            return Mend()
        mend = self.replaced(faulty, own_answer) if self.reader else self.rewritten(faulty, row.question)
        if mend.text and (normalise(mend.text) == normalise(faulty.text) or not has_same_marks(faulty.text, mend.text)):
            disown(filter(None, [mend.reply]))
            return Mend()
        return mend

    def replaced(self, faulty: Faulty, own_answer: str | None) -> Mend:
        """Only if that mends all of its faults. A short answer's own question has been put to the context already."""

        def read(line: str, question: str) -> str | None:
            assert self.reader
            return own_answer or ByReader(self.reader, question, "").own_answer(lines_of([Passage(text=line)]))

        text, done = faulty.text, len(faulty.text)
        if any(each.kind != "contradicted" for each in faulty.findings):
            return Mend()
        for finding in reversed(faulty.findings):
            line = finding.evidence[0].quote
            swap = swapped(faulty.text, faulty.place_of(finding), line, partial(read, line))
            if not swap or swap[0][1] > done:
                return Mend()
            (done, end), new = swap
            text = text[:done] + new + text[end:]
        return Mend(text)

    def rewritten(self, faulty: Faulty, question: str) -> Mend:
        quotes = list(dict.fromkeys(quote.quote for each in faulty.findings for quote in each.evidence))
        given = {"question": question, "evidence": quotes, "sentence": faulty.text}
        try:
            reply = ask(self.rewrite, given | {"faulty_words": [each.text for each in faulty.findings]})
        except ROW_FAULTS as error:
            if (fault := as_row_error(error)).kind in (*PASSING_FAULTS, "abandoned"):  # Another try may succeed.
                raise
            return Mend(warning=f"A sentence was not rewritten. {fault.message}")
        text = reply.corrected_sentence.strip()
        text = text[slice(*content_of(text, 0, len(text)))]
        text = text if faulty.text.endswith(".") else text.removesuffix(".")
        return Mend(None if normalise(text) in ("", NOTHING) else text, reply)


def _cut(faulty: Faulty) -> str | None:
    return without_clauses(faulty.text, [faulty.place_of(finding) for finding in faulty.findings])


@flow_for.register
def _flow(program: RepairingVerify) -> Flow:
    flow = flow_for.dispatch(GroundedVerify)(program)
    inputs = {
        "evidence": "The line of the context that bears most on the sentence, in a list.",
        "sentence": "A faulty sentence of the answer, without its bullet and its last citation marks.",
        "faulty_words": "The `faulty_words` that check gave for it, as a list.",
    }
    stages = {**flow.stages, "rewrite": Link("Once for each faulty sentence, after the verdict.", inputs)}
    repair = "Each rewritten sentence takes its place. The reader checks the result, and what fails is removed."
    return replace(flow, stages=stages, result=f"{flow.result} {repair}")
