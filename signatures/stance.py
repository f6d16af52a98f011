"""The stages of MPVStance and of the baseline methods for `stance`."""

from typing import Annotated, Literal

import dspy

from veridic.models.prompts.form import Bound
from veridic.models.prompts.phrasing import Phrasing
from veridic.signatures.fields import Paragraph, Question, Reasoning

Stance = Literal["favor", "against", "neutral"]
Brief = Annotated[str, Bound(tokens=80, one_line=True)]

# Naming neutral last and once matters: with it in the question, small models call nearly everything neutral.
_NEUTRAL = "If the text is about something else, or takes no side, it is neutral."
TASK = f"Is the author in favor of the target or against it? {_NEUTRAL}"
# A small model does better when the question names the target, and does not only point to it.
_GOOD_OR_BAD = Phrasing(
    'Does the author think that "{{target}}" is good or bad?\n'
    "Answer Good or Bad, or Unknown if the text is about something else.",
    {"Good": "favor", "Bad": "against", "Unknown": "neutral"},
)


class Shown(dspy.Signature):
    """The inputs that every stage of this job starts with."""

    text: str = dspy.InputField()
    target: str = dspy.InputField()


class LabelDirectly(Shown):
    """Find the author's stance on the target."""

    stance: Annotated[Stance, _GOOD_OR_BAD] = dspy.OutputField()


class LabelWindow(Shown):
    __doc__ = TASK

    stance: Stance = dspy.OutputField()


class ReasonThenLabel(Shown):
    __doc__ = f"{TASK} Reason one step at a time, then give the stance."

    reasoning: Reasoning = dspy.OutputField()
    stance: Stance = dspy.OutputField()


class Baseline(Shown):
    __doc__ = f"{TASK} Give your reasons, and then the stance."

    reasons: Paragraph = dspy.OutputField()  # First, or a small model says "favor" and then argues against.
    stance: Stance = dspy.OutputField()


class AskVerification(Shown):
    """Write one question about this text that would test the first reading on the given point. Do not answer it."""

    first_reading: dict[str, str] = dspy.InputField()
    point_to_test: str = dspy.InputField()
    question: Question = dspy.OutputField()


class AnswerVerification(Shown):
    """Answer the question in a sentence or two, from the text and any documents."""

    documents: list[str] = dspy.InputField()
    question: str = dspy.InputField()
    answer: Brief = dspy.OutputField()


class CrossCheck(Shown):
    """Hold the first reading against the question and its answer. Say in a sentence where they differ, if at all."""

    first_reading: dict[str, str] = dspy.InputField()
    question: str = dspy.InputField()
    answer: str = dspy.InputField()
    look_for: str = dspy.InputField()
    finding: Brief = dspy.OutputField()


class Revise(Shown):
    """Rewrite the first reading to agree with what the checks found. Change the stance only if they call for it."""

    first_reading: dict[str, str] = dspy.InputField()
    checks: list[dict[str, str]] = dspy.InputField()
    reasons: Paragraph = dspy.OutputField()
    stance: Stance = dspy.OutputField()


class FinalStance(Shown):
    """Going by the checks and the reading, find the author's stance on the target."""

    checks: list[dict[str, str]] = dspy.InputField()
    reading: dict[str, str] = dspy.InputField()
    stance: Annotated[Stance, _GOOD_OR_BAD] = dspy.OutputField()
