"""MPVStance: a first reading, verified from eleven perspectives with retrieved documents, revised, and decided."""

from typing import Literal, Protocol, get_args

import dspy
from pydantic import Field

from veridic.errors import UsageError
from veridic.inputs import StanceInputs
from veridic.programs.calls import disown, fan_out
from veridic.programs.stance.base import Reading, StanceProgram
from veridic.signatures.perspectives import GENERIC, PERSPECTIVES, Perspective
from veridic.signatures.stance import AnswerVerification, AskVerification, Baseline, CrossCheck, FinalStance, Revise
from veridic.types import Passage, Step

Ablation = Literal["no-perspectives", "no-rag", "no-documents", "no-revision", "unrelated-questions"]


class Knowledge(Protocol):
    def search(self, query: str, k: int) -> list[Passage]: ...


class Verification(Step):
    stage: str = "verification"
    perspective: str
    question: str
    passages: list[Passage] = Field(default_factory=list)
    answer: str | None = None
    finding: str | None = None


class Mpv(StanceProgram):
    """`knowledge` is searched for `passages` passages a question. `ablation` removes or replaces one stage."""

    def __init__(
        self,
        knowledge: Knowledge | None = None,
        ablation: Ablation | None = None,
        passages: int = 3,
        temperature: float | None = None,
    ) -> None:
        super().__init__(temperature)
        if ablation is not None and ablation not in get_args(Ablation):
            raise UsageError(f"Unknown ablation {ablation!r}. Choose from: {', '.join(get_args(Ablation))}.")
        self.knowledge = None if ablation == "no-documents" else knowledge
        self.ablation = ablation
        self.passages = passages
        self.baseline = dspy.Predict(Baseline)
        if ablation != "unrelated-questions":
            self.question = dspy.Predict(AskVerification)
        if ablation != "no-rag":
            self.answer = dspy.Predict(AnswerVerification)
        if ablation != "no-revision":
            self.cross_check = dspy.Predict(CrossCheck)
            self.revise = dspy.Predict(Revise)
        self.decide = dspy.Predict(FinalStance)

    def read(self, row: StanceInputs) -> dspy.Prediction:
        first = self.consult(self.baseline, row)
        reading = {"stance": first.stance, "reasons": first.reasons}
        perspectives = (GENERIC,) if self.ablation == "no-perspectives" else PERSPECTIVES
        checks = fan_out(lambda perspective: self.verify(row, reading, perspective), perspectives)
        steps = [Reading(stage="baseline", **reading), *checks]
        earlier = [first]
        if self.ablation != "no-revision":
            findings = _columns(checks, "perspective", "answer", "finding")
            revised = self.consult(self.revise, row, first_reading=reading, checks=findings)
            reading = {"stance": revised.stance, "reasons": revised.reasons}
            steps.append(Reading(stage="revision", **reading))
            earlier.append(revised)
        final = self.consult(self.decide, row, checks=_columns(checks, "question", "answer"), reading=reading)
        undocumented = self.ablation not in ("no-rag", "no-documents") and not any(each.passages for each in checks)
        cause = "No knowledge was given" if self.knowledge is None else "The knowledge has nothing on this row"
        warnings = [f"{cause}, so the questions were answered without documents."] * undocumented
        decided = self.decided(self.decide, final, row, steps=steps, warnings=warnings)
        disown(reply for reply in earlier if reply.stance != decided.verdict)
        return decided

    def verify(self, row: StanceInputs, reading: dict[str, str], perspective: Perspective) -> Verification:
        check = Verification(perspective=perspective.name, question=perspective.unrelated)
        if self.ablation != "unrelated-questions":
            point = f"{perspective.name}: {perspective.tests}"
            check.question = self.consult(self.question, row, first_reading=reading, point_to_test=point).question
        if self.ablation != "no-rag":
            check.passages = self.retrieved(f"{row.target}: {check.question}")  # A question may say only "it".
            documents = [passage.text for passage in check.passages]
            check.answer = self.consult(self.answer, row, documents=documents, question=check.question).answer
        if self.ablation != "no-revision":
            found = {"question": check.question, "answer": check.answer or "", "look_for": perspective.looks_for}
            check.finding = self.consult(self.cross_check, row, first_reading=reading, **found).finding
        return check

    def retrieved(self, query: str) -> list[Passage]:
        if self.knowledge is None:
            return []
        return list(getattr(self.knowledge, "relevant", self.knowledge.search)(query, self.passages))


def _columns(checks: list[Verification], *names: str) -> list[dict[str, str]]:
    return [check.model_dump(include=set(names), exclude_none=True) for check in checks]
