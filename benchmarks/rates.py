"""What the measurements of citations and refusals share: their command line, and a summary of shares with intervals."""

import argparse
import json
import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

import veridic
from veridic.eval.benchmarks.base import Row
from veridic.metrics.intervals import estimate, rate
from veridic.types import Result

SUMMARIES = Path(__file__).parent / "summaries"
DATA = Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None

Rows = Callable[[str, int], Iterable[Row]]  # Of a split, and so many of each `kind` and `source`.
Outcomes = Callable[[Result], dict[str, float | None]]  # Each from 0 to 1, or None where it does not apply.


def measure(name: str, rows: Rows, count: int, outcomes: Outcomes) -> None:
    """Readings are cached, so a run that is stopped loses nothing."""
    parser = argparse.ArgumentParser(prog=f"python -m benchmarks.{name}")
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--rows", type=int, default=count, help="of each kind")
    options = parser.parse_args()
    check, values = veridic.load("verify"), defaultdict(list)
    for result in check.batch(list(rows(options.split, options.rows))):
        assert result.error is None, result.error
        for outcome, value in outcomes(result).items():
            for source in ("all", result.input["source"]):
                values[f"{result.input['kind']}, {source}: {outcome}"].append(value)
    rates = {key: (rate(np.array(own, dtype=float)), np.arange(len(own))) for key, own in sorted(values.items())}
    shares = {key: estimate(statistic, places) for key, (statistic, places) in rates.items() if statistic}
    for key, share in shares.items():
        print(f"{key:64} {share.value:.2f} ({share.low:.2f}–{share.high:.2f}), n = {share.n}")
    if (options.split, options.rows) == ("test", count):
        summary = {key: share.model_dump() for key, share in shares.items()}
        SUMMARIES.mkdir(exist_ok=True)
        (SUMMARIES / f"{name}.json").write_text(f"{json.dumps(summary)}\n", encoding="utf-8")
