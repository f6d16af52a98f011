"""What the reader, or a chat model in its place, finds for a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from veridic.text.spans import Span
from veridic.types import Step


@dataclass(frozen=True)
class Quoted:
    answer: str
    quotes: Sequence[Span]


@dataclass(frozen=True)
class Findings:
    signals: dict[str, float]
    scores: Mapping[str, float] | None = None  # Of the verdicts, where there is no calibration.
    best: Quoted | None = None
    rivals: Sequence[Quoted] = ()  # The two sides, should it be a conflict.
    steps: list[Step] = field(default_factory=list)
