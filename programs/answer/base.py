"""What the methods for `answer` share: their inputs, and how a written answer becomes a verdict."""

import re
from collections.abc import Mapping
from typing import Any

import dspy

from veridic.inputs import AnswerInputs
from veridic.programs.calls import ask
from veridic.programs.decision import Decision
from veridic.programs.outcome import outcome
from veridic.signatures.answer import CONFLICT, UNANSWERABLE
from veridic.text.words import normalise

ANSWERED = "answered"
VERDICTS = (ANSWERED, UNANSWERABLE, CONFLICT)
PAPER_TEMPERATURE = 0.8

# Whole answers that abstain, normalised. "None" and "No" are answers.
_ABSTAINS = re.compile(
    r"(?:(?:answer|question|it|this) is )?(?:unanswerable\b.*|unknown|i (?:do not|don t) know|no (?:answer|information)"
    r"|(?:not (?:answerable|stated|mentioned|specified|provided|given)|cannot be (?:answered|determined))"
    r"(?: (?:in|by|from) (?:given |provided )?(?:context|text|passages?))?"
    r"|(?:there is )?(?:not enough|insufficient|no) (?:information|context)"
    r"(?: (?:given|provided|available)| (?:in|from) (?:given |provided )?(?:context|text|passages?))*"
    r"(?: to (?:answer|determine|say|tell)\b.*)?"
    r"|(?:given |provided )?(?:context|text|passages?) (?:does not|doesn t|do not) "
    r"(?:say|tell|mention|state|specify|provide|give|contain)\b.*)"
)
_CONFLICTS = re.compile(
    r"\W*(?:(?:(?:the )?answer is:?|there (?:is|are)(?: an?)?|the (?:context|passages|sources)(?: is| are)?(?: in)?) )?"
    r"conflict(?:s(?<!^conflicts)|ing(?: answers| information)?)?"
    r"(?: (?:in|between|among) the (?:context|passages|sources))?[*_]*(?:\s*$|(?:\s*[.:(—–]| -+ )(.*))",
    re.IGNORECASE | re.DOTALL,
)


class AnswerProgram(dspy.Module):
    """Question and context in; `answered`, `unanswerable` or `conflict` out."""

    def __init__(self, temperature: float | None = PAPER_TEMPERATURE) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, question: str, context: Any, choices: Any = None, history: Any = None) -> dspy.Prediction:
        row = AnswerInputs.read({"question": question, "context": context, "choices": choices, "history": history})
        if not any(passage.text.strip() for passage in row.context):
            return outcome(verdict=UNANSWERABLE, warnings=["The context is empty, so no model was asked."])
        return self.solve(row)

    def solve(self, row: AnswerInputs) -> dspy.Prediction:
        raise NotImplementedError

    def consult(
        self, stage: dspy.Predict, row: AnswerInputs, sample: int | None = None, **more: Any
    ) -> dspy.Prediction:
        return ask(stage, {**shown(row), **more}, temperature=self.temperature, sample=sample)


def shown(row: AnswerInputs) -> dict[str, Any]:
    return {**dict(row), "context": [passage.text for passage in row.context]}


def abstains(answer: str) -> bool:
    return bool(_ABSTAINS.fullmatch(normalise(answer)))


def decide(reply: dspy.Prediction, row: AnswerInputs) -> dict[str, Any]:
    """The verdict that a stage's `answer` amounts to, with the result's other fields that follow from it."""
    answer, scores = reply.answer.strip(), None
    if row.choices and (shares := reply.get("scores")):
        scores = dict.fromkeys(VERDICTS, 0.0)
        for option, share in shares.items():
            scores[ANSWERED if option in row.choices else option] += share
        if shares[answer] == max(shares.values()) and scores[ANSWERED] == max(scores.values()):
            answer = max(row.choices, key=shares.__getitem__)  # Doubt between the options is no reason to abstain.
    if answer not in row.choices:
        if abstains(answer):
            return {"verdict": UNANSWERABLE, "scores": scores}
        if conflict := _CONFLICTS.fullmatch(answer):
            rivals = [rival.strip(" .)") for rival in re.split(r" \| | vs\.? ", conflict[1] or "")]
            return {"verdict": CONFLICT, "scores": scores, "candidates": rivals if len(rivals) > 1 else []}
    return {"verdict": ANSWERED, "scores": scores, "answer": answer}


def _verdict_in(values: Mapping[str, Any]) -> str:
    row = AnswerInputs.model_construct(choices=values.get("choices") or [])
    return str(decide(dspy.Prediction(answer=values["answer"]), row)["verdict"])


DECISION = Decision(
    "answer",
    evidence="context",
    shown=shown,
    write=lambda verdict, answer: answer if verdict == ANSWERED else verdict,
    read=_verdict_in,
    abstentions=(UNANSWERABLE, CONFLICT),
)
