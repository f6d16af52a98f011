"""Plot accuracy against the context's length: python -m benchmarks.lengths

It reads the results that `make figures` left in its work folder. Each point is a quarter of a benchmark's rows.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.figures.runs import EVERY_BENCHMARK
from benchmarks.figures.tables import PAGE
from veridic.inputs import passages_of
from veridic.metrics.answers import is_right
from veridic.types import Result

SETS = ("llm-aggrefact", "ragtruth", "musique-hard", "wice", "squad-noisy")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--work", type=Path, default=Path("build/figures"))
work, figure = parser.parse_args().work, Figure(figsize=(7, 3.4), layout="constrained")
panel = figure.subplots(subplot_kw={"xscale": "log", "xlabel": "Words of context", "ylabel": "Accuracy"})
for name in SETS:
    file = work / EVERY_BENCHMARK[name].file.stem / name / "grounded" / "results.jsonl"
    rows = sorted(
        (
            sum(len(each.text.split()) for each in passages_of(own.input["context"])),
            is_right(own.input, own.verdict, own.answer),
        )
        for own in map(Result.model_validate_json, file.read_bytes().splitlines())
    )
    points = [(np.median(part[:, 0]), part[:, 1].mean()) for part in np.array_split(np.array(rows), 4)]
    panel.plot(*zip(*points, strict=True), "o-", label=f"{name}, n = {len(rows):,}")
    print(name, *(f"{words:,.0f} words: {accuracy:.2f}" for words, accuracy in points), sep="; ")
panel.legend(frameon=False)
figure.savefig(PAGE.parent / "figures" / "lengths.svg", metadata={"Date": None, "Creator": None})
