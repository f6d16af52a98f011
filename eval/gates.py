"""`--min METRIC=VALUE`: floors that every system of a run must reach."""

import math
from collections.abc import Collection, Mapping, Sequence

from veridic.errors import UsageError
from veridic.metrics.intervals import Estimate


def floors_of(specs: Sequence[str], known: Collection[str]) -> dict[str, float]:
    floors = {}
    for spec in specs:
        name, _, value = spec.partition("=")
        name = name.strip().replace("-", "_")
        if name not in known:
            raise UsageError(f"--min {spec}: there is no metric {name!r} here. Choose from: {', '.join(known)}.")
        try:
            floors[name] = float(value)
        except ValueError:
            floors[name] = math.nan
        if not math.isfinite(floors[name]):
            raise UsageError(f"--min {spec}: give a number, as in --min accuracy=0.8.")
    return floors


def misses(
    floors: Mapping[str, float], who: str, metrics: Mapping[str, Estimate], possible: Collection[str]
) -> list[str]:
    """A line for each floor that is not reached. A `possible` metric that was not measured reaches none."""
    lines = []
    for name, floor in floors.items():
        if name in possible and name not in metrics:
            lines.append(f"{who}: {name} was not measured on these rows, so it does not reach {floor:g}.")
        elif name in metrics and metrics[name].value < floor:
            lines.append(f"{who}: {name} is {metrics[name].value:.4g}, below {floor:g}.")
    return lines
