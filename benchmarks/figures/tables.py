"""The page's tables. Each stands between `<!-- NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchmarks.figures.runs import RUNS, Run
from veridic.eval.layout import figures, label
from veridic.eval.summary import Scores, Summary

PAGE = Path(__file__).parents[2] / "docs" / "figures.md"
_PEER = "peer: "


def filled(page: str) -> str:
    tables = {"every benchmark": _every_benchmark()}
    return re.sub(r"(?s)(<!-- ([\w -]+) -->\n).*?(?=<!-- end -->)", lambda found: found[1] + tables[found[2]], page)


def _table(heading: str, lines: Iterable[Iterable[object]]) -> str:
    names = heading.split(" | ")
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in [names, ["---"] * len(names), *lines])


def _score(scores: Scores, metric: str) -> str:
    value, low, high = (each.removeprefix("0") for each in figures(scores.metrics[metric]))
    return f"{value} ({low}–{high})"


def _value(summary: Summary, metric: str, form: str) -> str:
    return format(summary.metrics[metric].value, form) if metric in summary.metrics else ""


def _measured(runs: list[Run]) -> Iterator[tuple[Run, Summary]]:
    return ((run, summary) for run in runs if (summary := run.stored()))


def _best_baseline(summary: Summary) -> str:
    trivial = {name: scores for name, scores in summary.baselines.items() if not name.startswith(_PEER)}
    name, scores = max(trivial.items(), key=lambda pair: pair[1].metrics[summary.headline].value)
    return f"{_score(scores, summary.headline)}, {name}"


def _every_benchmark() -> str:
    lines = (
        (
            summary.job,
            f"`{run.benchmark}`, {label(summary.headline)}",
            summary.n,
            f"**{_score(summary, summary.headline)}**",
            _best_baseline(summary),
            _value(summary, "calibration_error", ".2f").removeprefix("0"),
        )
        for run, summary in _measured(RUNS)
    )
    heading = "Job | Benchmark and metric | n | `grounded` | Best trivial baseline | Calibration error"
    return _table(heading, lines)
