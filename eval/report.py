"""report.html: every benchmark's tables, plots and failed rows in one file that works offline."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from veridic.eval.benchmarks.sampling import in_turn
from veridic.eval.comparison import Comparison, Scored
from veridic.eval.grading import outcomes_of
from veridic.eval.layout import Grid, Section, escalation_grids, figures, label, p_text, sections
from veridic.eval.plots import COLOURS, accuracy_against_escalation, quality_against_cost
from veridic.review.pages import write_page
from veridic.types import Result

FAILED_ROWS_A_SYSTEM = 40
FAILED_ROWS_IN_ALL = 600
_TEMPLATE = Path(__file__).with_name("templates") / "report.html"


def write_report(
    scored: Sequence[Scored], comparisons: Sequence[Comparison], path: Path, grids: Sequence[Grid] = ()
) -> None:
    """`grids` are tables that belong to no system, such as retrieval's recall."""
    limit = max(3, min(FAILED_ROWS_A_SYSTEM, FAILED_ROWS_IN_ALL // max(1, len(scored))))
    benchmarks = [_benchmark(section, limit) for section in sections(scored, comparisons)]
    helpers = {"colours": COLOURS, "figures": figures, "label": label, "p_text": p_text}
    write_page(_TEMPLATE, path, benchmarks=benchmarks, grids=grids, **helpers)


def _benchmark(section: Section, limit: int) -> dict[str, Any]:
    baselines = [
        (cell.value, line.name)
        for line, cell in zip(section.scores.lines, section.scores.columns[0].cells, strict=True)
        if line.baseline and cell
    ]
    floor, floor_name = max(baselines, default=(None, None))
    picture = quality_against_cost([system.summary for system in section.systems], section.headline, floor)
    curves = {place: own for place, each in enumerate(section.systems) if (own := section.escalation.get(each.system))}
    return {
        "section": section,
        "plot": _inline(picture),
        "escalation_plot": curves and _inline(accuracy_against_escalation(curves)),
        "escalation_grids": list(escalation_grids(section)),
        "best_baseline": floor_name,
        "failed": [_failed(system.results, limit) for system in section.systems],
    }


def _inline(svg: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"


def _failed(results: Sequence[Result], limit: int) -> tuple[int, list[Result]]:
    """How many results are wrong or errors, and `limit` of them, taken in turn from each kind of failure."""
    failed = [results[position] for position in np.flatnonzero(~outcomes_of(results).right).tolist()]
    mixed = in_turn(failed, lambda each: (each.input["label"], each.error.kind if each.error else each.verdict))
    return len(failed), mixed[:limit]
