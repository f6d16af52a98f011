"""The stage of `--repair`, as a chat model is asked it."""

from typing import Annotated

import dspy

from veridic.models.prompts.form import Bound

NOTHING = "none"
AS_A_GAP = "{before}what{after}?"  # A sentence, as the reader is asked for the name or figure that belongs in it.


class RewriteSentence(dspy.Signature):
    __doc__ = (
        "The sentence is from an answer, and the evidence does not bear out its faulty words. "
        "Correct those words from the evidence, or else leave them out. Keep its other words, and add nothing. "
        f"If nothing of it would be left, the corrected sentence is: {NOTHING}."
    )

    question: str = dspy.InputField()
    evidence: list[str] = dspy.InputField()
    sentence: str = dspy.InputField()
    faulty_words: list[str] = dspy.InputField()
    corrected_sentence: Annotated[str, Bound(tokens=200, one_line=True)] = dspy.OutputField()
