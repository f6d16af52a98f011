"""Print the dev rows on which the shipped calibration of `verify` is fitted: `python -m veridic.train.mixture`.

One calibration serves every kind of answer, so it learns from all of them. `VERIDIC_DATA` names the benchmarks' folder.
"""

import os
from pathlib import Path

from veridic.batch.rows import to_json
from veridic.eval.benchmarks.catalog import BENCHMARKS

ROWS = {"musique": 40, "musique-hard": 50, "qags": 50, "wice": 50, "markdown": 40, "faithbench": 30}

if __name__ == "__main__":
    data = Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None
    for name, count in ROWS.items():
        print(*map(to_json, BENCHMARKS[name].rows("dev", data, count)), sep="\n")
