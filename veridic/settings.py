"""The options that choose a model and say how it runs, and the folder that holds Veridic's caches."""

import os
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from veridic.errors import UsageError

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
SHIPPED = Path(str(files("veridic.compiled"))) / "shipped"  # Programs and weights.
SHIPPED_READER = SHIPPED / "reader"
KEY_VARIABLE = "VERIDIC_API_KEY"  # Its own, so that a provider's key never goes to someone else's server.


def home() -> Path:
    """The folder for cached replies and indexes. `VERIDIC_HOME` moves it."""
    return Path(os.environ.get("VERIDIC_HOME") or Path.home() / ".cache" / "veridic").expanduser()


class Settings(BaseModel):
    """Every keyword of `veridic.load`, apart from the job. docs/python.md describes them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    method: str | None = None
    program: str | Path | None = None
    model: str | Path | None = None
    adapter: str | Path | None = None
    base_url: str | None = None
    key_variable: str | None = KEY_VARIABLE
    device: str | None = None
    precision: Literal["float32", "bfloat16", "int8"] | None = None
    knowledge: Path | None = None
    encoding: str | None = None
    map: tuple[tuple[str, str], ...] = ()
    sheet: str | None = None
    temperature: float | None = Field(None, ge=0, le=2)
    threshold: float | None = Field(None, gt=0, lt=1)
    codebook: Path | None = None
    repair: bool = False
    escalate: float | None = Field(None, ge=0, le=1)
    calibrated: bool = True
    stop_early: bool = False
    max_tokens: int | None = Field(None, gt=0)
    thinking_tokens: int = Field(8192, ge=0)
    constrained: bool = True
    entropy: bool = False
    seed: int | None = Field(None, ge=0, lt=2**31)  # What every random generator and server takes.
    cache: bool = True
    concurrency: int | None = Field(None, gt=0)
    timeout: float | None = Field(None, gt=0)

    _lm: Any = None

    @property
    def lm(self) -> Any:
        """The `dspy.LM` that was given as the model, if one was. `model` is then its name."""
        return self._lm

    @field_validator("map", mode="before")
    @classmethod
    def _pairs(cls, given: Any) -> Any:
        """From a dict, or from a list of FIELD=COLUMN."""
        if isinstance(given, list) and all(isinstance(each, str) for each in given):
            if not all("=" in each for each in given):
                raise ValueError("write each as field=column, such as answer=reply")
            given = {field.strip(): name.strip() for field, name in (each.split("=", 1) for each in given)}
        return tuple(given.items()) if isinstance(given, dict) else given

    @classmethod
    def checked(cls, **options: Any) -> Self:
        if isinstance(getattr(lm := options.get("model"), "model", None), str):
            if other := next((name for name in ("base_url", "adapter") if options.get(name)), None):
                raise UsageError(f"A dspy.LM says itself where it runs, and on which weights. Drop {other}.")
            settings = cls.checked(**options | {"model": getattr(lm, "model", None)})
            settings._lm = lm
            return settings
        try:
            return cls(**options)
        except ValidationError as error:
            problem = error.errors()[0]
            name = problem["loc"][0]
            if problem["type"] == "extra_forbidden":
                raise UsageError(f"Unknown option {name!r}. Options: {', '.join(cls.model_fields)}.") from None
            cause = problem["msg"].removeprefix("Value error, ").lower()
            raise UsageError(f"Bad {name} {problem['input']!r}: {cause}.") from None
