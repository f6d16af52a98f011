"""Chain of thought at several temperatures, and a majority vote."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import dspy

from veridic.programs.verify.base import PAPER_TEMPERATURES, by_majority
from veridic.programs.verify.cot import CotVerify


class CotVoting(CotVerify):
    def __init__(self, temperatures: Sequence[float] = PAPER_TEMPERATURES, stop_early: bool = False) -> None:
        super().__init__()
        self.temperatures = tuple(temperatures)
        self.stop_early = stop_early

    def check(self, given: dict[str, Any]) -> dspy.Prediction:
        return by_majority(partial(self.path, given), self.temperatures, self.stop_early)
