"""The stages of Self-Resolve and of the baseline methods for `verify`."""

from typing import Annotated, Literal

import dspy

from veridic.models.prompts.form import Bound
from veridic.models.prompts.phrasing import Phrasing
from veridic.signatures.fields import Question, QuestionAndAnswer, Reasoning

Verdict = Literal["correct", "incorrect"]
Module = Literal["critical thinking", "self-talk", "step-by-step plan"]

MODULES: dict[str, str] = {
    "critical thinking": "weigh the wording and the meaning of the context, and whether the answer follows from it",
    "self-talk": "argue with yourself, raising each doubt about the answer and settling it from the context",
    "step-by-step plan": "break the check into small steps, and take them in order",
}

# A small model ranks rows much worse if the task defines "correct" and "incorrect", or asks for a reply of "one word".
TASK = "Check the given answer against the context. It must answer the question, if there is one."
_YES_OR_NO = Phrasing(
    'Does the context support the answer "{{given_answer}}"? Answer Yes or No.', {"Yes": "correct", "No": "incorrect"}
)


class Given(dspy.Signature):
    """The inputs that every stage which reads the context starts with."""

    context: list[str] = dspy.InputField()
    history: list[str] = dspy.InputField()
    question: str = dspy.InputField()
    given_answer: str = dspy.InputField()


class JudgeDirectly(Given):
    __doc__ = TASK

    verdict: Annotated[Verdict, _YES_OR_NO] = dspy.OutputField()


class ReasonThenJudge(Given):
    __doc__ = f"{TASK} Reason one step at a time, then give your verdict."

    reasoning: Reasoning = dspy.OutputField()
    verdict: Verdict = dspy.OutputField()


class SelectModule(Given):
    __doc__ = f"{TASK} Which way of reasoning suits this check best?\n" + "\n".join(
        f"{name}: {way}." for name, way in MODULES.items()
    )

    module: Module = dspy.OutputField()


class PlanCheck(Given):
    __doc__ = (
        f"{TASK} Plan the check in the given way of reasoning: "
        "write the sub-questions that it needs, and answer each from the context."
    )

    way_of_reasoning: str = dspy.InputField()
    plan: Annotated[list[QuestionAndAnswer], Bound(items=5)] = dspy.OutputField()


class ExecutePlan(Given):
    __doc__ = f"{TASK} Go through the plan, compare what it finds with the given answer, and give your verdict."

    plan: list[QuestionAndAnswer] = dspy.InputField()
    reasoning: Reasoning = dspy.OutputField()
    verdict: Verdict = dspy.OutputField()


class Decompose(dspy.Signature):
    """Split the question or claim into the simplest sub-questions, each of which can be answered alone."""

    history: list[str] = dspy.InputField()
    question_or_claim: str = dspy.InputField()
    sub_questions: Annotated[list[Question], Bound(items=5)] = dspy.OutputField()


class AnswerSubQuestions(dspy.Signature):
    """Repeat each sub-question, and answer it briefly from the context."""

    context: list[str] = dspy.InputField()
    sub_questions: list[str] = dspy.InputField()
    findings: Annotated[list[QuestionAndAnswer], Bound(items=5)] = dspy.OutputField()


class JudgeFromFindings(dspy.Signature):
    """Going by the findings alone, is the given answer correct or incorrect?"""

    findings: list[QuestionAndAnswer] = dspy.InputField()
    history: list[str] = dspy.InputField()
    question: str = dspy.InputField()
    given_answer: str = dspy.InputField()
    verdict: Verdict = dspy.OutputField()
