"""Quality against cost, as a picture.

Points carry numbers, and the page gives their names: no user's text reaches matplotlib, and long names never collide.
"""

import io
from collections.abc import Sequence

from veridic.eval.layout import label
from veridic.eval.summary import Summary

COLOURS = ("#2458c5", "#c4510c", "#187a4f", "#8a3fb8", "#b8295b", "#0e7490", "#856404", "#475569")
_COSTS = ("calls_per_row", "output_tokens_per_row", "seconds_per_row")
_INK, _FAINT = "#566072", "#e3e6ec"


def quality_against_cost(summaries: Sequence[Summary], headline: str, floor: float | None) -> bytes:
    """In SVG: a panel for each cost, a numbered point for each summary, and a dashed line at `floor`."""
    from matplotlib import rc_context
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
        panel.grid(color=_FAINT)
        panel.set_axisbelow(True)
        panel.tick_params(colors=_INK, length=0, labelsize=9)
        panel.spines[:].set_visible(False)
    panels[0].set_ylabel(label(headline), color=_INK, parse_math=False)
    picture = io.BytesIO()
    with rc_context({"svg.hashsalt": "veridic"}):  # The same figures give the same bytes.
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()
