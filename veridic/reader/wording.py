"""The words around a row's texts. Weights depend on them, so an adapter's folder says which it was trained with."""

from pathlib import Path
from string import Formatter
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from veridic.models.weights.lora import WORDING
from veridic.versioned import read_versioned

BASE = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"
FAST_BASE = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"


class Wording(BaseModel):
    """The defaults are those of every adapter that has no such file, and so must never change."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Literal["veridic-reader"] = "veridic-reader"
    format_version: int = Field(default=1, ge=1)
    before_answer: str = "Question: {question} Answer: "
    before_context: str = "yes no | "  # Of a question, so that either word can be its answer.
    question: str = "The text answers this question: {question}"
    before_choices: str = " Options: "
    stance: str = "The author is in favor of: {target}"
    # An adapter without heads is asked whether the text entails each of these.
    favor: str = "The author is in favor of {target}."
    against: str = "The author is against {target}."
    topic: str = "This text is about {target}."

    @field_validator("before_answer", "question", "stance", "favor", "against", "topic")
    @classmethod
    def _has_its_field(cls, template: str, info: ValidationInfo) -> str:
        if _fields(template) != _fields(usual := cls.model_fields[str(info.field_name)].default):
            raise ValueError(f"it needs the same field as {usual!r}")
        return template


def _fields(template: str) -> list[tuple[str | None, ...]]:
    return [part[1:] for part in Formatter().parse(template) if part[1] is not None]


def wording_in(folder: Path | None) -> Wording:
    if folder is None or not (path := folder / WORDING).exists():
        return Wording()
    return read_versioned(Wording, path, path, "reader's wording", "`veridic distill`")
