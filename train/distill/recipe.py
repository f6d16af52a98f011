"""The user's choices for a distillation. The defaults of training are those of SQV-Alignment, which states no rank."""

from dataclasses import dataclass
from pathlib import Path

from veridic.settings import Settings

GOLD = "gold"
NOISE_MAKERS = ("teacher", "code", "none")


@dataclass(frozen=True)
class Training:
    epochs: int = 3
    learning_rate: float = 2e-4
    batch: int = 4
    rank: int = 16
    layers: int | None = None  # Only so many at the top are adapted, which shortens the backward pass.
    max_length: int = 2048  # Tokens, of a prompt and of a reply.
    grpo_steps: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Recipe:
    """`settings` are the student's before training. `teacher` is a model's settings, a file of traces, or gold."""

    job: str
    source: str
    output: Path
    settings: Settings
    teacher: Settings | Path | None = None
    hint: bool = False
    noise: str | None = None
    min_confidence: float = 0.7
    balance: bool = True
    training: Training = Training()
    limit: int | None = None
    aside: int | None = None
    data: Path | None = None
    credit: str | None = None
    force: bool = False  # Whether it may replace a finished student, or write among other files.
