"""The result that every method returns, and its parts."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, SerializeAsAny

Role = Literal["supports", "refutes", "nearest"]
Fault = Literal["contradicted", "unsupported"]
Repair = Literal["unchanged", "replaced", "rewritten", "removed", "nothing_left"]


class Record(BaseModel):
    """Its fields are attributes, and also keys, as they are in a file of results."""

    def keys(self) -> Iterable[str]:
        return type(self).model_fields.keys()

    def get(self, name: str, default: Any = None) -> Any:
        return self.__dict__.get(name, default)

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __contains__(self, name: object) -> bool:
        return name in self.__dict__


class Passage(BaseModel):
    """A piece of context or of a knowledge base, and where it came from."""

    model_config = ConfigDict(frozen=True)

    text: str
    source: str | None = None


class Evidence(Record):
    """A quote found by code: always `passages[passage].text[start:end] == quote`."""

    passage: int
    start: int
    end: int
    quote: str
    role: Role
    source: str | None = None


class Claim(Record):
    """A sentence of the answer. `score` is the chance that it is correct."""

    start: int
    end: int
    statement: str
    score: float
    verdict: Literal["correct", "incorrect"]
    reason: Fault | None
    evidence: list[Evidence]


class Finding(Record):
    """Faulty words: always `answer[start:end] == text`. `score` is the chance that they are a fault."""

    start: int
    end: int
    text: str
    kind: Fault | Literal["miscited"]
    score: float
    evidence: list[Evidence]


class Citation(Record):
    """A mark such as `[1]`: always `answer[start:end] == text`. `passages` is empty if it names none that exists."""

    start: int
    end: int
    text: str
    claim: int  # Its place among the result's claims.
    passages: list[int]
    supports: bool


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
    claims: list[Claim] | None = None
    findings: list[Finding] | None = None
    supported_share: float | None = None
    citations: list[Citation] | None = None
    repaired: str | None = None
    repair: Repair | None = None
    decided_by: Literal["reader", "chat"] | None = None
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
