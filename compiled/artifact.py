"""A compiled program as data. docs/compile.md describes the format.

DSPy's own saved state will not do: it matches fields by position, and assigns any key that a file holds, a server
address included. Here every key is listed, and a file with any other is refused.
"""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, field_validator

from veridic.compiled.row_hashes import RowHash
from veridic.errors import UsageError
from veridic.metrics.intervals import Estimate
from veridic.models.prompts.phrasing import Phrasing
from veridic.programs.calibration import Fit
from veridic.settings import SHIPPED, Settings
from veridic.versioned import read_versioned

FORMAT = "veridic-program"


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Stage(Part):
    inputs: list[str]
    outputs: list[str]
    instructions: str = Field(pattern=r"\S")
    phrasing: Phrasing | None = None
    demos: list[dict[str, JsonValue]]


class Model(Part):
    name: str
    runs: Literal["here", "server", "hosted", "reader", "specialists", "anywhere"]  # The last is DSPy's own state.
    revision: str | None = None
    adapter: str | None = None  # Its revision.

    @field_validator("name")
    @classmethod
    def _is_no_address(cls, name: str) -> str:
        if "://" in name:
            raise ValueError("it is a server address")
        return name

    @property
    def title(self) -> str:
        return f"{self.name} with the adapter {self.adapter}" if self.adapter else self.name

    @property
    def is_default(self) -> bool:
        """Whether it is a method's own, and no chat model."""
        return self.runs in ("reader", "specialists")

    def is_like(self, other: "Model") -> bool:
        """Whether a calibration fitted on one holds for the other."""
        return (self.name, self.adapter) == (other.name, other.adapter)


class ProgramSettings(Part):
    """The settings that a program was compiled under, and runs under unless the user gives others."""

    temperature: float | None = Field(None, ge=0, le=2)
    threshold: float | None = Field(None, gt=0, lt=1)
    stop_early: bool | None = None
    repair: bool | None = None
    max_tokens: int | None = Field(None, gt=0)

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(**settings.model_dump(include=set(cls.model_fields), exclude_defaults=True))

    def not_in(self, settings: Settings) -> dict[str, Any]:
        """Those for which the user gave nothing."""
        return self.model_dump(exclude=settings.model_fields_set, exclude_none=True)


class Optimizer(Part):
    name: str
    metric: str
    seed: int
    calls: int
    teacher: str | None = None


class Scores(Part):
    """On the rows that were kept aside. `gain` is the paired difference in `metric`."""

    metric: str
    before: dict[str, Estimate]
    after: dict[str, Estimate]
    gain: Estimate | None = None


class Upgradable(Part):
    _outdated: str | None = None

    @property
    def outdated(self) -> str | None:
        """For a file of an earlier format: what of it no longer applies, and how to make it anew."""
        return self._outdated

    @outdated.setter
    def outdated(self, warning: str) -> None:
        self._outdated = warning


class Artifact(Upgradable):
    format: Literal["veridic-program"] = "veridic-program"
    format_version: int = Field(default=2, ge=1)
    job: str
    method: str
    model: Model
    settings: ProgramSettings
    optimizer: Optimizer | None = None
    scores: Scores | None = None
    warnings: list[str] = Field(default_factory=list)
    stages: dict[str, Stage]
    calibration: Fit | None = None
    training_rows: list[RowHash] = Field(default_factory=list)


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.json"))


def read_artifact(name: str | Path) -> Artifact:
    """The program in the file `name`, or else the shipped one of that name."""
    path = Path(name).expanduser()
    if not path.is_file() and str(name) in shipped_names():
        path = SHIPPED / f"{name}.json"
    if not path.exists():
        fix = f"Name a compiled file, or one of: {', '.join(shipped_names())}."
        raise UsageError(f"Cannot read {name}: No such file or directory. {fix}")
    return read_versioned(Artifact, path, name, "compiled Veridic program", "`veridic compile`")
