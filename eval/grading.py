"""Stored results against their gold: which are right, which are repeats of one row, and which groups they are in."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from veridic.eval.spans import gold_spans
from veridic.metrics.classification import Outcomes
from veridic.metrics.intervals import Indexes
from veridic.types import Result

RowKey = tuple[str, int]
Groups = dict[str, dict[str, Indexes]]
"""For each dimension and each of its values, the positions of the results that have it."""

# A run adds these to a row, so they may differ between two runs of the same row.
_ADDED = frozenset({"id", "repeat", "groups", "peers"})


def outcomes_of(results: Sequence[Result]) -> Outcomes:
    outcomes = Outcomes.graded([each.input for each in results], [(each.verdict, each.answer) for each in results])
    if all(result.findings is None for result in results) or not any(gold := list(map(_characters, results))):
        return outcomes
    counts = [_overlap(result, own) for result, own in zip(results, gold, strict=True)]
    return replace(outcomes, spans=np.array(counts, dtype=float))


def _overlap(result: Result, gold: set[int]) -> tuple[int, int, int]:
    """A faulty row without gold spans says nothing of where its fault is."""
    if not gold and result.input["label"] != "correct":
        return 0, 0, 0
    faults = (each for each in result.findings or () if each.kind != "miscited")
    found = {place for each in faults for place in range(each.start, each.end)}
    return len(found & gold), len(gold), len(found)


def _characters(result: Result) -> set[int]:
    spans = gold_spans(result.input, str(result.fields.get("answer", "")))
    return {place for start, end in spans or () for place in range(start, end)}


def row_keys(results: Sequence[Result]) -> list[RowKey]:
    """What identifies each result's row in any run: its content, and how many equal rows came before it.

    Ids will not do, since users' ids repeat. The repeats of a row get one key.
    """
    seen: Counter[tuple[str, str]] = Counter()
    keys = []
    for result in results:
        content = {name: value for name, value in result.input.items() if name not in _ADDED}
        digest = hashlib.sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()
        place = digest, str(result.input.get("repeat", 0))
        keys.append((digest, seen[place]))
        seen[place] += 1
    return keys


def groups_of(results: Sequence[Result]) -> Groups:
    """Dimensions in the order in which they appear, each with its values sorted."""
    found: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for position, result in enumerate(results):
        groups = result.input.get("groups")
        for dimension, value in groups.items() if isinstance(groups, Mapping) else ():
            if value is not None:
                found[str(dimension)][str(value)].append(position)
    return {
        dimension: {value: np.array(positions) for value, positions in sorted(values.items())}
        for dimension, values in found.items()
    }
