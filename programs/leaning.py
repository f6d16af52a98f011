"""Taking a chat model's lean out of its label scores. A small one favours a label for its place or its word alone.

The lean is measured on rows that have each verdict equally often. An empty input would not do for that: a capable
model rightly finds it `incorrect` or `neutral`, and would then be "corrected" away from those.
"""

import math
import threading
from collections.abc import Mapping
from statistics import fmean
from typing import Any
from weakref import WeakKeyDictionary

import dspy

from veridic.models import ledger
from veridic.models.faults import PASSING_FAULTS, ROW_FAULTS, as_row_error
from veridic.models.prompts.adapter import CompactAdapter
from veridic.programs.calls import ask, fan_out
from veridic.signatures.anchors import Anchors

Scores = Mapping[str, float]

FLOOR = 1e-4  # A verdict that got no vote is unlikely, not impossible.
_known: WeakKeyDictionary[Any, dict[str, Scores]] = WeakKeyDictionary()  # For each engine, by prompt.
_measuring = threading.Lock()


def logs_of(scores: Scores) -> dict[str, float]:
    return {label: math.log(max(score, FLOOR)) for label, score in scores.items()}


def lean_of(stage: dspy.Predict, anchors: Anchors) -> Scores:
    """What to take from the logarithm of each label's score. Empty if there is nothing to take."""
    engine, adapter = (stage.lm or dspy.settings.lm).engine, CompactAdapter()
    prompt = repr(adapter.format(stage.signature, stage.demos, {}))
    with _measuring:
        known = _known.setdefault(engine, {})
        if prompt not in known:
            own = ledger.Ledger(abandoned=ledger.current().abandoned)  # These calls are no row's.
            with ledger.recording(own), dspy.context(adapter=adapter, trace=[]):
                known[prompt] = _lean(fan_out(lambda anchor: (_scores(stage, anchor[0]), anchor[1]), anchors))
        return known[prompt]


def _scores(stage: dspy.Predict, inputs: Mapping[str, Any]) -> Scores | None:
    try:
        reply = ask(stage, {name: inputs[name] for name in stage.signature.input_fields}, temperature=0.0)
    except ROW_FAULTS as error:
        if as_row_error(error).kind in (*PASSING_FAULTS, "abandoned"):
            raise
        return None
    scores: Scores | None = reply.get("scores")
    return scores


def _lean(read: list[tuple[Scores | None, str]]) -> Scores:
    """The mean of the verdicts' own means, so that a row without scores tilts nothing."""
    groups = {gold: [logs_of(scores) for scores, own in read if scores and own == gold] for _, gold in read}
    if not all(groups.values()):
        return {}
    return {label: fmean(fmean(logs[label] for logs in group) for group in groups.values()) for label in groups}
