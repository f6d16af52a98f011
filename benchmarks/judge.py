"""How far the input-to-trajectory check can be trusted, on QAGS dev sentences that crowd workers labelled.

python benchmarks/judge.py [--data FOLDER] [--rows 30]
"""

import argparse
import time
from pathlib import Path

import numpy as np

from veridic.eval.benchmarks.qags import BENCHMARKS
from veridic.eval.entailment import EntailmentJudge
from veridic.metrics.intervals import estimate, rate
from veridic.metrics.trajectory import contradicts_input


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--rows", type=int, default=30, help="sentences of each label")
    options = parser.parse_args()
    rows = BENCHMARKS[0].rows("dev", options.data)
    judge = EntailmentJudge()
    judge.relate([("The model is loaded.", "The clock starts.")])
    for label in ("correct", "incorrect"):
        start = time.process_time()
        chosen = [row for row in rows if row["label"] == label][: options.rows]
        flagged = rate([contradicts_input([[row["answer"]]], row["context"], judge) for row in chosen])
        assert flagged is not None
        print(f"{label}: flagged {estimate(flagged, np.arange(len(chosen)))}")
        print(f"{(time.process_time() - start) / len(chosen):.2f} CPU seconds a sentence")


if __name__ == "__main__":
    main()
