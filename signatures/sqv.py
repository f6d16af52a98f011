"""Self-questioning and verification (FaithThinker): the full format and its three reduced ones.

Every part has a default, so that a trace with holes still gives its answer; it is then not well formed.
"""

from typing import Annotated

import dspy
from pydantic import BaseModel

from veridic.models.prompts.form import Bound
from veridic.signatures.answer import RULES, Answer, Asked
from veridic.signatures.fields import Question, Sentence

STEPS = Bound(items=4)
_PLAN = "Work towards the answer in steps. In each step, ask one sub-question"
_DOUBT = "Then test that: write a counterfactual question that doubts it, and take a second look at the context"
_SETTLE = "quote the evidence for or against, and draw a conclusion"


class Doubt(BaseModel):
    counterfactual: Question = ""
    second_look: Sentence = ""


class Certainty(Doubt):
    evidence: Sentence = ""
    conclusion: Sentence = ""


class FullStep(BaseModel):
    sub_question: Question = ""
    sub_answer: Sentence = ""
    certainty: Certainty = Certainty()


class StepWithoutAntithesis(BaseModel):
    sub_question: Question = ""
    sub_answer: Sentence = ""
    certainty: Sentence = ""


class StepWithoutThesis(BaseModel):
    sub_question: Question = ""
    certainty: Certainty = Certainty()


class StepWithoutSynthesis(BaseModel):
    sub_question: Question = ""
    sub_answer: Sentence = ""
    certainty: Doubt = Doubt()


class QuestionAndVerify(Asked):
    __doc__ = f"{_PLAN} and answer it. {_DOUBT}; {_SETTLE}. {RULES}"

    think: Annotated[list[FullStep], STEPS] = dspy.OutputField(default=[])
    answer: Answer = dspy.OutputField()


class WithoutAntithesis(Asked):
    __doc__ = f"{_PLAN} and answer it. Under certainty, check that sub-answer. {RULES}"

    think: Annotated[list[StepWithoutAntithesis], STEPS] = dspy.OutputField(default=[])
    answer: Answer = dspy.OutputField()


class WithoutThesis(Asked):
    __doc__ = (
        f"{_PLAN}. Suppose a counterfactual answer to it, and take a second look at the context; "
        f"{_SETTLE} that answers the sub-question. {RULES}"
    )

    think: Annotated[list[StepWithoutThesis], STEPS] = dspy.OutputField(default=[])
    answer: Answer = dspy.OutputField()


class WithoutSynthesis(Asked):
    __doc__ = f"{_PLAN} and answer it. {_DOUBT}. {RULES}"

    think: Annotated[list[StepWithoutSynthesis], STEPS] = dspy.OutputField(default=[])
    answer: Answer = dspy.OutputField()


FORMATS = {
    None: QuestionAndVerify,
    "antithesis": WithoutAntithesis,
    "thesis": WithoutThesis,
    "synthesis": WithoutSynthesis,
}
