"""How a job's rows and verdicts appear in the fields of its stages. Demos are written and read through this."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Decision:
    field: str  # The output field in which a stage decides the row.
    evidence: str  # The input, of the row and of its stages, that a decision must rest on.
    shown: Callable[[Any], dict[str, Any]]  # A row's checked inputs, as stages take them.
    read: Callable[[Mapping[str, Any]], str]  # The verdict that a deciding stage's inputs and outputs amount to.
    # The value of `field` for a gold verdict and gold answer; None where they do not give one.
    write: Callable[[str, str | None], str | None] = lambda verdict, answer: verdict
    abstentions: tuple[str, ...] = ()
