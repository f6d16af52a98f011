"""What makes a command fail a CI job: the floors of `--min`, and the ceilings of `--fail-on`."""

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


def ceilings_of(specs: Sequence[str], known: Collection[str]) -> dict[str, float]:
    """From `--fail-on NAME[:SHARE]`."""
    ceilings: dict[str, float] = {}
    for spec in specs:
        name, colon, share = (part.strip() for part in spec.partition(":"))
        if (name := name.replace("-", "_")) not in known:
            raise UsageError(f"--fail-on {spec}: there is no {name!r} here. Choose from: {', '.join(known)}.")
        try:
            most = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1) if colon else 0.0
        except ValueError:
            most = math.nan
        if not 0 <= most <= 1:
            raise UsageError(f"--fail-on {spec}: give a share from 0 to 1, as in --fail-on {name}:0.05.")
        ceilings[name] = min(most, ceilings.get(name, 1.0))
    return ceilings


def beyond(ceilings: Mapping[str, float], counts: Mapping[str, int], total: int, among: str = "results") -> list[str]:
    return [
        f"{counts[name] / total:.1%} of the {among} are {name}, and {most:.1%} are allowed."
        for name, most in ceilings.items()
        if counts[name] / total > most
    ]
