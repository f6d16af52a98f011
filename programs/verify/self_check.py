"""Self-check: many chains of thought at temperature 1, and the most frequent verdict."""

from veridic.programs.verify.cot_voting import CotVoting


class SelfCheck(CotVoting):
    def __init__(self, samples: int = 20, stop_early: bool = False) -> None:
        super().__init__([1.0] * samples, stop_early)
