"""How a method's stages connect, in the words that `veridic export` writes beside each prompt.

A method needs no flow of its own: `flow_for` infers one from its stages' fields. That cannot show a loop, a condition
or a vote. To state those, register a function with `@flow_for.register`, as each job's `flows.py` does.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any

import dspy

FROM_THE_ROW = {
    "context": "The row's passages, as a list of texts.",
    "history": "The row's earlier turns, as a list of texts. It may be empty.",
    "question": "The row's question.",
    "choices": "The row's options, as a list. It may be empty.",
    "given_answer": "The row's answer.",
    "text": "The row's text.",
    "target": "The row's target.",
}
UNSTATED_RUNS = "As the method's code decides."
FOLLOW_UP = "The row's question, with its last two earlier turns."
FROM_THE_ANSWER = (
    "An answer of `unanswerable` or `conflict`, or one that as a whole only abstains, gives that verdict. "
    "Any other gives `answered`."
)
IN_CODE = (
    "A label without probabilities is asked for four more times, at the second temperature, and the five vote. "
    "Code splits the texts and gives the signals: docs/grounded.md says how."
)


@dataclass(frozen=True)
class Link:
    """When a stage runs, and the source of each input that is not simply the row's."""

    runs: str = "Once."
    inputs: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Flow:
    stages: Mapping[str, Link]
    result: str  # How the verdict follows from the replies.
    temperatures: Sequence[float | None]  # One for each path, or one for all calls.
    tables: Mapping[str, Any] = field(default_factory=dict)


@singledispatch
def flow_for(program: dspy.Module) -> Flow:
    """An input is taken to come from the latest earlier stage that has an output of its name."""
    stages, outputs, predictors = {}, dict[str, str](), program.named_predictors()
    for name, stage in predictors:
        stages[name] = Link(UNSTATED_RUNS if len(predictors) > 1 else "Once.", dict(outputs))
        outputs |= {field: f"The `{field}` of {name}." for field in stage.signature.output_fields}
    last = list(predictors[-1][1].signature.output_fields)[-1]
    result = FROM_THE_ANSWER if last == "answer" else f"The verdict is `{last}`."
    temperatures = getattr(program, "temperatures", [getattr(program, "temperature", None)])
    return Flow(stages, result if len(stages) == 1 else "The method's code gives the verdict.", temperatures)
