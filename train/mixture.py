"""Print the dev rows on which a job's shipped calibration is fitted: `python -m veridic.train.mixture JOB`.

One calibration serves every kind of row, so it learns from all of them. `VERIDIC_DATA` names the benchmarks' folder.
"""

import os
import re
import sys
from pathlib import Path

from veridic.batch.results import to_json
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.benchmarks.splitting import linked, split_of
from veridic.settings import SHIPPED

ROWS = {
    "answer": {"squad-noisy": 240, "nq": 120, "triviaqa": 90, "confiqa": 45, "faitheval-counterfactual": 110},
    "verify": {"ragtruth": 200, "markdown": 100, "musique-hard": 100, "qags": 110, "faithbench": 60, "wice": 70},
    "stance": {"vast": 500},
}
# Model-written kinds that no benchmark here has: short contexts, reworded conflicts, closed questions left open, posts.
OWN_ROWS = {
    "answer": ["answer.jsonl", "answer-short.jsonl"],
    "stance": ["stance.jsonl", "stance-posts.jsonl", "stance-reports.jsonl"],
}
_SHARED_WITH_TRAINING = ("musique-hard", "wice")


def dev_rows(name: str, count: int, data: Path | None) -> list[Row]:
    """Two verdicts come in equal parts, or a signal could stand in for the set, and learn its commoner verdict."""
    rows = BENCHMARKS[name].rows("dev", data)
    if name in _SHARED_WITH_TRAINING:  # Rows that have a sentence in common go the same way.
        families = linked([row["id"], *re.findall(r"[^.\n]{80,}", row["context"][0])] for row in rows)
        rows = [row for row, family in zip(rows, families, strict=True) if split_of(f"apart {family}") == "dev"]
    if len(labels := sorted({row["label"] for row in rows})) == 2:
        return [row for label in labels for row in [row for row in rows if row["label"] == label][: count // 2]]
    # Passages that lack the gold answer's words often answer in others, so such a row has no sure verdict.
    return [row for row in rows[:count] if row["groups"].get("answer_in_context") != "no"]


if __name__ == "__main__":
    job, data = sys.argv[1], Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None
    for name, count in ROWS[job].items():
        print(*(to_json(row) for row in dev_rows(name, count, data)), sep="\n")
    for file in OWN_ROWS.get(job, []):
        print((SHIPPED / file).read_text(encoding="utf-8"), end="")
