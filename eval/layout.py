"""What the tables of a benchmark hold, for the terminal and the HTML report alike."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import mode
from typing import NamedTuple

from veridic.eval.comparison import Comparison, Scored
from veridic.eval.escalation import Point, curve_of
from veridic.eval.summary import Scores, metric_names
from veridic.jobs import JOBS
from veridic.metrics.intervals import Estimate


class Line(NamedTuple):
    name: str
    baseline: bool = False


class Column(NamedTuple):
    name: str
    cells: list[Estimate | None]

    @property
    def n(self) -> int:
        """The n of most cells, for the heading. A cell with another states its own."""
        return mode(cell.n for cell in self.cells if cell)


class Grid(NamedTuple):
    title: str
    lines: list[Line]
    columns: list[Column]


@dataclass(frozen=True)
class Section:
    """One benchmark. `systems` come best first."""

    benchmark: str
    headline: str
    ranking: str
    systems: list[Scored]
    scores: Grid
    groups: list[Grid]
    accuracy_groups: list[Grid]
    """Accuracy by group, where `groups` holds another metric."""
    details: Grid
    escalation: dict[str, list[Point]]
    """For each system that ran with `--escalate`."""
    comparisons: list[Comparison]
    notes: list[str]


def sections(scored: Sequence[Scored], comparisons: Sequence[Comparison]) -> Iterator[Section]:
    for benchmark in dict.fromkeys(system.benchmark for system in scored):
        given = [system for system in scored if system.benchmark == benchmark]
        yield _section(given, [pair for pair in comparisons if pair.benchmark == benchmark])


def label(metric: str) -> str:
    """A metric's name as tables print it."""
    return metric.replace("_", " ").replace("f avg", "F_avg").replace("f1", "F1")


def figures(estimate: Estimate, sign: str = "") -> tuple[str, str, str]:
    """The value and its bounds, with the decimals that their size needs: 0.62, 0.0041, 36.0, 1,200."""
    size = max(abs(estimate.low), abs(estimate.high))
    decimals = 0 if size >= 100 else 1 if size >= 10 else 2
    if estimate.value and 0 < size < 0.05:
        decimals = min(6, 1 - math.floor(math.log10(size)))
    value, low, high = (f"{number:{sign}z,.{decimals}f}" for number in (estimate.value, estimate.low, estimate.high))
    return value, low, high


def p_text(p_value: float | None) -> str:
    return "–" if p_value is None else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _section(given: list[Scored], comparisons: list[Comparison]) -> Section:
    lead = given[0].summary
    scoring = JOBS[lead.job].scoring
    systems = sorted(given, key=lambda s: -s.summary.metrics.get(lead.headline, s.summary.metrics["accuracy"]).value)
    lines = [Line(system.system) for system in systems] + [Line(name, baseline=True) for name in lead.baselines]
    scores: list[Scores] = [*(system.summary for system in systems), *lead.baselines.values()]

    def overall(name: str, heading: str) -> Column:
        return Column(heading, [each.metrics.get(name) for each in scores])

    def by_group(name: str) -> list[Grid]:
        guard = [overall(scoring.guard, f"{label(scoring.guard)}, all rows")] if scoring.guard else []
        grids = []
        for dimension in dict.fromkeys(key for system in systems for key in system.summary.groups):
            values = sorted({value for system in systems for value in system.summary.groups.get(dimension, {})})
            columns = [
                Column(value, [each.groups.get(dimension, {}).get(value, {}).get(name) for each in scores])
                for value in values
            ]
            grids.append(_grid(f"{label(name)} by {dimension}", lines, columns + guard))
        return [grid for grid in grids if grid.columns]

    shown = list(dict.fromkeys([lead.headline, *scoring.shown]))
    rest = [
        name
        for name in metric_names(lead.job)
        if name not in shown and any(name in system.summary.metrics for system in systems)
    ]
    details = [Column(system.system, [system.summary.metrics.get(name) for name in rest]) for system in systems]
    return Section(
        benchmark=given[0].benchmark,
        headline=lead.headline,
        ranking=f"ranked by {label(lead.headline)}" + (f" over {lead.mean_over}" if lead.mean_over else ""),
        systems=systems,
        scores=_grid("scores", lines, [overall(name, label(name)) for name in shown]),
        groups=by_group(lead.metric) + (by_group("span_f1") if any("span_f1" in s.metrics for s in scores) else []),
        accuracy_groups=[] if lead.metric == "accuracy" else by_group("accuracy"),
        details=_grid("other metrics and cost", [Line(label(name)) for name in rest], details),
        escalation={system.system: curve for system in systems if (curve := curve_of(system.results))},
        comparisons=comparisons,
        notes=list(_notes(given)),
    )


def escalation_grids(section: Section) -> Iterator[Grid]:
    for system, curve in section.escalation.items():
        lines = [Line(f"under {point.under:.2f}: {point.share:.0%} of rows") for point in curve]
        yield Grid(f"{system}: escalated", lines, [Column("accuracy", [point.accuracy for point in curve])])


def _grid(title: str, lines: list[Line], columns: list[Column]) -> Grid:
    return Grid(title, lines, [column for column in columns if any(column.cells)])


def _notes(systems: list[Scored]) -> Iterator[str]:
    """Each note once, with the systems that it is about unless it is about all."""
    if len({system.summary.rows_hash for system in systems}) > 1:
        yield (
            f"These systems did not run the same rows. The baselines are on the rows of {systems[0].system}; "
            "only the paired tests compare like with like."
        )
    about: dict[str, list[str]] = {}
    for system in systems:
        summary = system.summary
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in summary.errors.items())
        errors = [f"Error rows, counted as wrong: {kinds}."] if kinds else []
        for note in dict.fromkeys([*errors, *summary.notes, *map(str, summary.run.get("notes") or [])]):
            about.setdefault(note, []).append(system.system)
    for note, names in about.items():
        yield note if len(names) == len(systems) else f"{', '.join(names)}: {note}"
