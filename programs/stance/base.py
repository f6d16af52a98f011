"""What the methods for `stance` share."""

from operator import itemgetter
from typing import Any

import dspy

from veridic.inputs import StanceInputs
from veridic.programs.calibration import Calibration
from veridic.programs.calls import ask
from veridic.programs.decision import Decision
from veridic.programs.outcome import outcome
from veridic.signatures import anchors
from veridic.types import Step

VERDICTS = ("favor", "against", "neutral")
DECISION = Decision("stance", evidence="text", shown=dict, read=itemgetter("stance"))


class Reading(Step):
    stance: str
    reasons: str


class StanceProgram(dspy.Module):
    """A text and one target in; `favor`, `against` or `neutral` out."""

    def __init__(self, temperature: float | None = None) -> None:
        super().__init__()
        self.temperature = temperature
        self.calibration = Calibration(VERDICTS, anchors=anchors.STANCE)

    def forward(self, text: str, target: str) -> dspy.Prediction:
        return self.calibration.applied(self.read(StanceInputs.read({"text": text, "target": target})))

    def read(self, row: StanceInputs) -> dspy.Prediction:
        raise NotImplementedError

    def consult(self, stage: dspy.Predict, row: StanceInputs, **more: Any) -> dspy.Prediction:
        return ask(stage, {**dict(row), **more}, temperature=self.temperature)

    def decided(self, stage: dspy.Predict, reply: dspy.Prediction, row: StanceInputs, **more: Any) -> dspy.Prediction:
        return outcome(target=row.target, **self.calibration.evened(stage, reply, "stance"), **more)
