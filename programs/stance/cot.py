"""Chain of thought: reason, then give the stance."""

import dspy

from veridic.inputs import StanceInputs
from veridic.programs.stance.base import Reading, StanceProgram
from veridic.signatures.stance import ReasonThenLabel


class CotStance(StanceProgram):
    def __init__(self, temperature: float | None = None) -> None:
        super().__init__(temperature)
        self.reason = dspy.Predict(ReasonThenLabel)

    def read(self, row: StanceInputs) -> dspy.Prediction:
        reply = self.consult(self.reason, row)
        steps = [Reading(stage="reasoning", stance=reply.stance, reasons=reply.reasoning)]
        return self.decided(self.reason, reply, row, steps=steps)
