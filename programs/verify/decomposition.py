"""Query decomposition: split the question, answer the parts, and judge from those answers alone."""

from typing import Any

import dspy

from veridic.programs.calls import ask
from veridic.programs.verify.base import Findings, VerifyProgram
from veridic.signatures.verify import AnswerSubQuestions, Decompose, JudgeFromFindings
from veridic.types import Step


class Split(Step):
    stage: str = "decompose"
    sub_questions: list[str]


class Decomposition(VerifyProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__()
        self.temperature = temperature
        self.split = dspy.Predict(Decompose)
        self.look_up = dspy.Predict(AnswerSubQuestions)
        self.judge = dspy.Predict(JudgeFromFindings)

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        context, heat = given.pop("context"), self.temperature
        whole = {"history": given["history"], "question_or_claim": given["question"] or given["given_answer"]}
        parts = ask(self.split, whole, temperature=heat).sub_questions
        findings = ask(self.look_up, {"context": context, "sub_questions": parts}, temperature=heat).findings
        reply = ask(self.judge, {"findings": findings, **given}, temperature=heat)
        steps = [Split(sub_questions=parts), Findings(stage="answer", findings=findings)]
        return self.judged(self.judge, reply, steps)
