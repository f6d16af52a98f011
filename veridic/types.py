"""The result that every method returns, and its parts."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny


class Passage(BaseModel):
    """A piece of context or of a knowledge base, and where it came from."""

    model_config = ConfigDict(frozen=True)

    text: str
    source: str | None = None


class Evidence(BaseModel):
    """A quote found by code: always `passages[passage].text[start:end] == quote`."""

    passage: int
    start: int
    end: int
    quote: str
    role: Literal["supports", "refutes"]
    source: str | None = None


class Step(BaseModel):
    """One entry of a reasoning trace. Each stage has a subclass; read back from a file, its fields are extras."""

    model_config = ConfigDict(extra="allow")

    stage: str


class Usage(BaseModel):
    """What a row took. Tokens count cached calls too; rows that ran together share the wall-clock time."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0


class Failure(BaseModel):
    """Why a row has no verdict."""

    kind: str
    message: str
    reply: str | None = None


class Entropy(BaseModel):
    """Top-10% group entropy of a row's replies, in nats. Not `exact` when it comes from a server's top tokens."""

    value: float
    exact: bool


class Result(BaseModel):
    """One row's outcome. `verdict` is None exactly when `error` is set. docs/results.md describes each field."""

    id: Any = None
    input: dict[str, Any] = Field(default_factory=dict)
    mapped: dict[str, str | None] = Field(default_factory=dict)
    method: str | None = None
    target: str | None = None
    verdict: str | None = None
    answer: str | None = None
    candidates: list[str] = Field(default_factory=list)
    reason: str | None = None
    supported_answer: str | None = None
    claims: list[dict[str, Any]] | None = None
    supported_share: float | None = None
    scores: dict[str, float] | None = None
    confidence: float | None = None
    evidence: list[Evidence] = Field(default_factory=list)
    steps: list[SerializeAsAny[Step]] = Field(default_factory=list)
    well_formed: bool | None = None
    entropy: Entropy | None = None
    warnings: list[str] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    error: Failure | None = None

    @property
    def fields(self) -> dict[str, Any]:
        """`input`, with each of the job's fields under its own name, and this result's target."""
        return by_fields(self.input, self.mapped) | ({"target": self.target} if self.target else {})


def by_fields(columns: Mapping[str, Any], mapped: Mapping[str, str | None]) -> dict[str, Any]:
    return {**columns, **{field: None if name is None else columns.get(name) for field, name in mapped.items()}}
