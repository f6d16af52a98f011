"""Field types that several stages use. Bounds are in tokens, and apply under constrained decoding."""

from typing import Annotated

from pydantic import BaseModel

from veridic.models.prompts.form import Bound

ShortAnswer = Annotated[str, Bound(tokens=48, one_line=True, bare_words=10)]
Question = Annotated[str, Bound(tokens=56, one_line=True)]
Sentence = Annotated[str, Bound(tokens=64, one_line=True)]
Paragraph = Annotated[str, Bound(tokens=160)]
Reasoning = Annotated[str, Bound(tokens=400)]


class QuestionAndAnswer(BaseModel):
    sub_question: Question
    sub_answer: Sentence
