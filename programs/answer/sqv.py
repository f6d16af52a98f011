"""Self-questioning and verification, from FaithThinker: thesis, antithesis, verification and synthesis in one pass."""

from collections.abc import Sequence
from typing import Any, Literal

import dspy
from pydantic_core import to_jsonable_python

from veridic.inputs import AnswerInputs
from veridic.programs.answer.base import PAPER_TEMPERATURE, AnswerProgram, decide
from veridic.programs.outcome import Claiming, outcome
from veridic.signatures.sqv import FORMATS
from veridic.text.quotes import locate, quotes_in
from veridic.text.words import normalise, occurs, words
from veridic.types import Evidence


class SqvStep(Claiming):
    """A part is None where the format leaves it out, and empty where the model did."""

    stage: str = "sqv"
    sub_question: str
    sub_answer: str | None = None
    counterfactual: str | None = None
    second_look: str | None = None
    evidence: str | None = None
    conclusion: str | None = None
    certainty: str | None = None  # The plain check of the format without antithesis.

    def asserted(self) -> list[str | None]:
        return [self.sub_answer, self.evidence, self.conclusion]

    def is_well_formed(self, instructions: str) -> bool:
        """Whether every part has content of its own: not nothing, not the instructions, and not another part."""
        parts = {name: text for name, text in self if name != "stage" and text is not None}
        for name, text in parts.items():
            copied = len(words(text)) > 1 and occurs(text, instructions)
            if not words(text) or copied or normalise(text) == normalise(name):
                return False
        # A sub-answer may well be the evidence itself, and a conclusion that upholds it may repeat it.
        own = [normalise(text) for name, text in parts.items() if name not in ("sub_answer", "conclusion")]
        answers = {normalise(text) for name, text in parts.items() if name in ("sub_answer", "conclusion")}
        questions = {normalise(text) for text in (self.sub_question, self.counterfactual) if text}
        return len(set(own)) == len(own) and not answers & questions


class Sqv(AnswerProgram):
    """`without` gives one of the paper's three reduced formats."""

    def __init__(
        self,
        temperature: float | None = PAPER_TEMPERATURE,
        without: Literal["antithesis", "thesis", "synthesis"] | None = None,
    ) -> None:
        super().__init__(temperature)
        self.reason = dspy.Predict(FORMATS[without])

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        reply = self.consult(self.reason, row)
        steps = [_flat(step) for step in reply.think]
        decision = decide(reply, row)
        well_formed = is_well_formed(reply.think, self.reason.signature.instructions)
        evidence = _support(steps, decision.get("answer"), row)
        return outcome(**decision, steps=steps, well_formed=well_formed, evidence=evidence)


def is_well_formed(think: Sequence[Any], instructions: str) -> bool:
    return bool(think) and all(_flat(step).is_well_formed(instructions) for step in think)


def _flat(step: Any) -> SqvStep:
    parts = to_jsonable_python(step)
    if isinstance(parts["certainty"], dict):
        parts |= parts.pop("certainty")
    return SqvStep(**parts)


def _support(steps: list[SqvStep], answer: str | None, row: AnswerInputs) -> list[Evidence]:
    """The steps' quotes that really stand in the context, and hold the answer."""
    quotes = [quote for step in steps for quote in quotes_in(step.evidence or "")]
    found = filter(None, (locate(quote, row.context, "supports") for quote in quotes))
    return list({(item.passage, item.start): item for item in found if answer and occurs(answer, item.quote)}.values())
