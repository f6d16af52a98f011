"""What a program returns, and the steps that several of them share."""

from typing import Any

import dspy
from pydantic import computed_field

from veridic.types import Result, Step

_RUNNERS = {"id", "input", "method", "usage", "entropy", "error"}  # Filled in by whoever runs the program.


def outcome(**fields: Any) -> dspy.Prediction:
    """A prediction with every field of a `Result` that a program decides."""
    return dspy.Prediction(**{name: value for name, value in Result(**fields) if name not in _RUNNERS})


class Claiming(Step):
    """A step that asserts something about the context. The trajectory metrics check its `statements`."""

    def asserted(self) -> list[str | None]:
        raise NotImplementedError

    @computed_field  # type: ignore[prop-decorator]
    @property
    def statements(self) -> list[str]:
        return [text for text in self.asserted() if text]


class Reasoned(Claiming):
    stage: str = "reasoning"
    reasoning: str

    def asserted(self) -> list[str | None]:
        return [self.reasoning]
