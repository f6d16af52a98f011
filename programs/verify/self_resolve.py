"""Self-Resolve: select a way of reasoning, plan, and execute, at five temperatures; then vote."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dspy

from veridic.programs.calls import ask
from veridic.programs.outcome import Reasoned
from veridic.programs.verify.base import PAPER_TEMPERATURES, Findings, VerifyProgram, by_majority
from veridic.signatures.verify import MODULES, ExecutePlan, PlanCheck, SelectModule
from veridic.types import Step


class Selection(Step):
    stage: str = "select"
    module: str


class SelfResolve(VerifyProgram):
    def __init__(self, temperatures: Sequence[float] = PAPER_TEMPERATURES, stop_early: bool = False) -> None:
        super().__init__()
        self.temperatures = tuple(temperatures)
        self.stop_early = stop_early
        self.select = dspy.Predict(SelectModule)
        self.plan = dspy.Predict(PlanCheck)
        self.execute = dspy.Predict(ExecutePlan)

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        return by_majority(partial(self.path, given), self.temperatures, self.stop_early)

    def path(self, given: dict[str, Any], sample: int, temperature: float | None) -> dspy.Prediction:
        call = partial(ask, temperature=temperature, sample=sample)
        module = call(self.select, given).module
        plan = call(self.plan, {**given, "way_of_reasoning": f"{module}: {MODULES[module]}"}).plan
        reply = call(self.execute, {**given, "plan": plan})
        steps = [
            Selection(module=module),
            Findings(findings=plan),
            Reasoned(stage="execute", reasoning=reply.reasoning),
        ]
        return self.judged(self.execute, reply, steps)
