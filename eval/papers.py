"""Each paper's table, as the benchmarks, methods and settings that rebuild it. Trained models' rows are left out."""

from dataclasses import dataclass, field
from typing import Any

from veridic.errors import UsageError


@dataclass(frozen=True)
class Paper:
    methods: tuple[str, ...]
    benchmarks: dict[str, int | None]  # With the number of rows that the paper samples.
    options: dict[str, Any] = field(default_factory=dict)  # Settings, unless the user gives others.
    repeats: int = 1
    even_groups: bool = False  # Whether it samples equally many rows from each of the main groups.
    metric: str | None = None
    trajectory: bool = False


def _methods(names: str) -> tuple[str, ...]:
    return tuple(names.split())


PAPERS = {
    "faiththinker": Paper(
        _methods("direct cot self-consistency self-refine tot sqv sqv-no-antithesis sqv-no-thesis sqv-no-synthesis"),
        dict.fromkeys(["faitheval-unanswerable", "faitheval-inconsistent", "faitheval-counterfactual", "confiqa"])
        | {"triviaqa": 500, "nq": 500},
        options={"temperature": 0.8},
        repeats=2,
        trajectory=True,
    ),
    "self-resolve": Paper(
        _methods("direct cot cot-voting self-check decomposition self-resolve"),
        {"musique": 600, "musique-hard": 600},
        even_groups=True,
        metric="f1",
    ),
    "mpvstance": Paper(
        _methods(
            "direct cot mpv mpv-no-perspectives mpv-no-rag mpv-no-documents mpv-no-revision mpv-unrelated-questions"
        ),
        {"semeval": None, "vast": None},
    ),
}
_BY_METHOD = {"sqv": "faiththinker", "mpv": "mpvstance"}


def paper_named(name: str) -> Paper:
    key = _BY_METHOD.get(name.lower(), name.lower())
    if key not in PAPERS:
        raise UsageError(f"Unknown paper {name!r}. Choose from: {', '.join(PAPERS)}.")
    return PAPERS[key]
