"""Ask for the stance alone."""

import dspy

from veridic.inputs import StanceInputs
from veridic.programs.outcome import outcome
from veridic.programs.stance.base import StanceProgram
from veridic.signatures.stance import LabelDirectly


class DirectStance(StanceProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__(temperature)
        self.label = dspy.Predict(LabelDirectly)

    def read(self, row: StanceInputs) -> dspy.Prediction:
        reply = self.consult(self.label, row)
        return outcome(target=row.target, verdict=reply.stance, scores=reply.get("scores"))
