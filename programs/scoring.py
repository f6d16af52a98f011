"""A score for each label of a stage, from any reader."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

import dspy

from veridic.models.prompts.form import among, form_of
from veridic.programs.calls import ask, fan_out

VOTES, VOTE_TEMPERATURE = 5, 0.7
_SMALLEST = 1e-6


def scores_of(stage: dspy.Predict, **inputs: Any) -> dict[str, float]:
    """The reader's own probabilities, or where it gives none, its shares of five votes. No label gets quite zero."""
    (slot,) = form_of(stage.signature.output_fields)
    mark = among(stage.signature.output_fields).get(slot.name)
    labels = mark.options(inputs) if mark else slot.options
    first = ask(stage, inputs)
    if scores := first.get("scores"):
        return {label: max(scores.get(label, 0.0), _SMALLEST) for label in labels}
    others = fan_out(lambda vote: ask(stage, inputs, temperature=VOTE_TEMPERATURE, sample=vote), range(1, VOTES))
    votes = Counter(reply[slot.name] for reply in [first, *others])
    return {label: (votes[label] + 0.1) / (VOTES + 0.1 * len(labels)) for label in labels}


def odds(scores: Mapping[str, float], label: str, rival: str) -> float:
    """The natural logarithm of how much likelier `label` is."""
    return math.log(scores[label] / scores[rival])
