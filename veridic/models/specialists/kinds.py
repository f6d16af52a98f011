"""What a specialist is: a model, and the wording in which a stage's inputs are put to it.

Wording is a `str.format` template over the stage's input fields.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from veridic.digests import digest


@dataclass(frozen=True)
class Entailment:
    """Scores each label by the log-odds of `relation` between premise and hypothesis, and `otherwise` by `bar`."""

    model: str
    premise: str
    hypotheses: Mapping[str, str]
    otherwise: str
    relation: str = "entailment"
    bar: float = 0.0


@dataclass(frozen=True)
class TextToText:
    """Scores the `labels` by their texts' likelihood, or the options in the input `among`. With neither, writes."""

    model: str
    prompt: str
    labels: Mapping[str, str] = field(default_factory=dict)
    among: str | None = None


@dataclass(frozen=True)
class Extractive:
    """Copies the likeliest answer out of the passage, and scores it against `otherwise`: that there is none."""

    model: str
    question: str
    passage: str
    otherwise: str


Specialist = Entailment | TextToText | Extractive


def stage_key(signature: Any) -> str:
    """A stage is identified by its fields, since optimizers replace its signature's class."""
    return f"{', '.join(signature.input_fields)} -> {', '.join(signature.output_fields)}"


def name_of(table: Mapping[Any, Specialist]) -> str:
    """The models, and a hash of their wording: all that a calibration depends on."""
    wording = digest({stage_key(signature): asdict(kind) for signature, kind in table.items()})[:8]
    return f"{' + '.join(dict.fromkeys(kind.model for kind in table.values()))} ({wording})"
