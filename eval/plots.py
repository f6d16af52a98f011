"""Quality against cost, as pictures.

Points carry numbers, and the page gives their names: no user's text reaches matplotlib, and long names never collide.
"""

import io
from collections.abc import Mapping, Sequence
from typing import Any

from veridic.eval.escalation import Point
from veridic.eval.layout import label
from veridic.eval.summary import Summary

COLOURS = ("#2458c5", "#c4510c", "#187a4f", "#8a3fb8", "#b8295b", "#0e7490", "#856404", "#475569")
_COSTS = ("calls_per_row", "output_tokens_per_row", "seconds_per_row")
_INK, _FAINT = "#566072", "#e3e6ec"


def quality_against_cost(summaries: Sequence[Summary], headline: str, floor: float | None) -> bytes:
    """In SVG: a panel for each cost, a numbered point for each summary, and a dashed line at `floor`."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator

    figure = Figure(figsize=(10.5, 3.2), layout="constrained")
    panels = figure.subplots(1, len(_COSTS), sharey=True)
    for panel, cost in zip(panels, _COSTS, strict=True):
        furthest = 0.0
        for index, summary in enumerate(summaries):
            quality, spent = summary.metrics.get(headline), summary.metrics.get(cost)
            if quality and spent:
                colour, point = COLOURS[index % len(COLOURS)], (spent.value, quality.value)
                panel.vlines(spent.value, quality.low, quality.high, color=colour, linewidth=1.5, alpha=0.6)
                panel.plot(*point, "o", color=colour, markersize=13, markeredgecolor="white", zorder=3 + index)
                panel.text(
                    *point, index + 1, color="white", size=8, ha="center", va="center_baseline", zorder=3 + index
                )
                furthest = max(furthest, spent.value)
        if floor is not None:
            panel.axhline(floor, color=_INK, linestyle="--", linewidth=1)
        panel.set_xlim(-0.06 * (furthest or 1), 1.1 * (furthest or 1))
        panel.margins(y=0.1)
        panel.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        panel.set_xlabel(label(cost), color=_INK)
    return _svg(figure, label(headline))


def accuracy_against_escalation(curves: Mapping[int, Sequence[Point]]) -> bytes:
    """In SVG: a line with its interval for each system, in the colour of its place."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    figure = Figure(figsize=(10.5, 3.2), layout="constrained")
    panel = figure.subplots()
    for place, curve in curves.items():
        shares, colour = [point.share for point in curve], COLOURS[place % len(COLOURS)]
        value, low, high = ([getattr(point.accuracy, name) for point in curve] for name in ("value", "low", "high"))
        panel.fill_between(shares, low, high, color=colour, alpha=0.12, linewidth=0)
        panel.plot(shares, value, "o-", color=colour)
    panel.xaxis.set_major_formatter(PercentFormatter(1))
    panel.set_xlabel("rows escalated to the chat model", color=_INK)
    return _svg(figure, "accuracy")


def _svg(figure: Any, quality: str) -> bytes:
    from matplotlib import rc_context

    for panel in figure.axes:
        panel.grid(color=_FAINT)
        panel.set_axisbelow(True)
        panel.tick_params(colors=_INK, length=0, labelsize=9)
        panel.spines[:].set_visible(False)
    figure.axes[0].set_ylabel(quality, color=_INK, parse_math=False)
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "veridic"}):  # The same figures give the same bytes.
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
