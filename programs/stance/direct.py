"""Ask for the stance alone."""

import dspy

from veridic.inputs import StanceInputs
from veridic.programs.stance.base import StanceProgram
from veridic.signatures.stance import LabelDirectly


class DirectStance(StanceProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__(temperature)
        self.label = dspy.Predict(LabelDirectly)

    def read(self, row: StanceInputs) -> dspy.Prediction:
        return self.decided(self.label, self.consult(self.label, row), row)
