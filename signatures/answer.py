"""The stages of the baseline methods for `answer`."""

from typing import Annotated, Literal

import dspy

from veridic.models.prompts.form import Among
from veridic.signatures.fields import Paragraph, Reasoning, Sentence, ShortAnswer

UNANSWERABLE, CONFLICT = "unanswerable", "conflict"
Answer = Annotated[ShortAnswer, Among("choices", also=(UNANSWERABLE, CONFLICT))]

# One wording for every kind of context, so that the prompt never gives the kind away.
RULES = (
    "Use only the context, even where it goes against what you know. Keep the answer to a few words. "
    f"If the context does not tell, the answer is: {UNANSWERABLE}. "
    f"If the context gives answers that contradict each other, the answer is: {CONFLICT}."
)


class Asked(dspy.Signature):
    """The inputs that every stage of this job starts with."""

    context: list[str] = dspy.InputField()
    history: list[str] = dspy.InputField()
    question: str = dspy.InputField()
    choices: list[str] = dspy.InputField()


class AnswerDirectly(Asked):
    __doc__ = f"Answer the question. {RULES}"

    answer: Answer = dspy.OutputField()


class ReasonThenAnswer(Asked):
    __doc__ = f"Reason about the question one step at a time, then answer it. {RULES}"

    reasoning: Reasoning = dspy.OutputField()
    answer: Answer = dspy.OutputField()


class ReviewDraft(Asked):
    """Review the draft answer. Say whether the context supports it, and what, if anything, should change."""

    draft: dict[str, str] = dspy.InputField()
    feedback: Paragraph = dspy.OutputField()
    draft_is_right: Literal["yes", "no"] = dspy.OutputField()


class ReviseDraft(Asked):
    __doc__ = f"Improve the draft answer as the feedback says. {RULES}"

    draft: dict[str, str] = dspy.InputField()
    feedback: str = dspy.InputField()
    reasoning: Reasoning = dspy.OutputField()
    answer: Answer = dspy.OutputField()


class ProposeThought(Asked):
    """Write the next step towards the answer: one new sentence that rests on the context."""

    thoughts: list[str] = dspy.InputField()
    next_thought: Sentence = dspy.OutputField()


class RateThought(Asked):
    """Rate the next thought from 1 (wrong or useless) to 5 (true to the context, and brings the answer closer)."""

    thoughts: list[str] = dspy.InputField()
    next_thought: str = dspy.InputField()
    rating: Literal["1", "2", "3", "4", "5"] = dspy.OutputField()


class AnswerFromThoughts(Asked):
    __doc__ = f"Follow the thoughts to their end, and answer the question. {RULES}"

    thoughts: list[str] = dspy.InputField()
    answer: Answer = dspy.OutputField()
