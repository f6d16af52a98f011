"""The stages of `grounded`, as a chat model is asked them."""

from typing import Annotated, Literal

import dspy
from pydantic import BaseModel, Field

from veridic.models.prompts.form import Among, Bound
from veridic.signatures.answer import UNANSWERABLE
from veridic.signatures.fields import Sentence, ShortAnswer
from veridic.signatures.verify import Given, Verdict

YesOrNo = Literal["yes", "no"]

AS_A_VIEW = "the view that {}"  # One is for or against a view, not a sentence.
AS_A_CLAIM = 'The answer to "{question}" is {answer}.'
AS_A_SIDE = {"favor": "The author is in favor of {target}.", "against": "The author is against {target}."}
AS_A_FOLLOW_UP = '{question} (This follows on from: "{history}")'


class FindAnswer(dspy.Signature):
    __doc__ = (
        "Copy out the few words of the passage that answer the question, even where they go against what you know. "
        f"If the passage does not tell, the phrase is: {UNANSWERABLE}."
    )

    passage: str = dspy.InputField()
    question: str = dspy.InputField()
    phrase: ShortAnswer = dspy.OutputField()


class ReadAnswer(dspy.Signature):
    __doc__ = (
        "Answer the question in a few words. Use only the passage, even where it goes against what you know. "
        f"If the passage does not tell, the answer is: {UNANSWERABLE}."
    )

    passage: str = dspy.InputField()
    question: str = dspy.InputField()
    answer: ShortAnswer = dspy.OutputField()


class ChooseAnswer(dspy.Signature):
    """Which choice answers the question, going by the passage alone? If both do, take the first."""

    passage: str = dspy.InputField()
    question: str = dspy.InputField()
    choices: list[str] = dspy.InputField()
    answer: Annotated[ShortAnswer, Among("choices")] = dspy.OutputField()


class PickOption(dspy.Signature):
    """Which option answers the question? Use only the passage, even where it goes against what you know."""

    passage: str = dspy.InputField()
    question: str = dspy.InputField()
    options: list[str] = dspy.InputField()
    answer: Annotated[ShortAnswer, Among("options")] = dspy.OutputField()


class JudgeSameAnswer(dspy.Signature):
    """If the first answer to the question is true, does the second follow from it, as another wording would?"""

    question: str = dspy.InputField()
    first: str = dspy.InputField()
    second: str = dspy.InputField()
    follows: YesOrNo = dspy.OutputField()


class JudgeClaim(dspy.Signature):
    """The claim is correct only if the evidence supports every part of it. Is it correct or incorrect?"""

    evidence: str = dspy.InputField()
    claim: str = dspy.InputField()
    verdict: Verdict = dspy.OutputField()


class CheckedClaim(BaseModel):
    claim: Sentence = Field(description="a sentence of the given answer")
    quote: Sentence = Field(description="the words of the context that bear on it most, copied exactly, or: none")
    faulty_words: ShortAnswer = Field(description="its words that the context does not bear out, or: none")
    status: Literal["supported", "contradicted", "unsupported", "no claim"]


class CheckAnswer(Given):
    __doc__ = (
        "Check each sentence of the given answer against the context alone, headings, offers and advice too. "
        "It is contradicted if the context says otherwise, and unsupported if the context is silent on any of it. "
        "A greeting or a refusal is no claim. The answer is correct only if no sentence is contradicted or unsupported."
    )

    claims: Annotated[list[CheckedClaim], Bound(items=8)] = dspy.OutputField()
    verdict: Verdict = dspy.OutputField()


class JudgeContradiction(dspy.Signature):
    """Does the sentence contradict the claim? To be silent on it is not to contradict it."""

    sentence: str = dspy.InputField()
    claim: str = dspy.InputField()
    contradicts: YesOrNo = dspy.OutputField()


class JudgeRelevance(dspy.Signature):
    """Does the response answer the question, at least in part? Whether it is true does not matter."""

    question: str = dspy.InputField()
    response: str = dspy.InputField()
    answers: YesOrNo = dspy.OutputField()


class JudgeTopic(dspy.Signature):
    """Is any of the text about the target?"""

    text: str = dspy.InputField()
    target: str = dspy.InputField()
    is_about: YesOrNo = dspy.OutputField()
