"""Time and memory to read, score and report stored rows of each job. The rows are synthetic; no model runs.

python benchmarks/scoring.py [--rows 10000] [--keep FOLDER]
"""

import argparse
import io
import json
import random
import resource
import string
import subprocess
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path
from typing import Any

HEADLINES = {"answer": ("accuracy", None), "verify": ("f1", None), "stance": ("f_avg", "target")}


class Rows:
    """Stored results about as large as those of `sqv`, `self-resolve` and `mpv`."""

    def __init__(self) -> None:
        self.random = random.Random(0)
        letters = string.ascii_lowercase
        self.vocabulary = ["".join(self.random.choices(letters, k=self.random.randint(2, 8))) for _ in range(20_000)]
        self.zipf = list(accumulate(1 / rank for rank in range(1, len(self.vocabulary) + 1)))

    def text(self, words: int) -> str:
        chosen = self.random.choices(self.vocabulary, cum_weights=self.zipf, k=words)
        return " ".join(" ".join(chosen[start : start + 20]).capitalize() + "." for start in range(0, words, 20))

    def answer(self) -> dict[str, Any]:
        kinds = {"clean": "answered", "counterfactual": "answered", "missing": "unanswerable", "two": "conflict"}
        kind, gold = self.random.choice(list(kinds)), self.text(2)
        row = {"question": self.text(12), "context": [self.text(130) for _ in range(4)], "reference": [gold]}
        row |= {"label": kinds[kind], "groups": {"kind": kind}}
        return {"answer": gold, "well_formed": self.random.random() < 0.7} | self.result(row, list(kinds.values()), 4)

    def verify(self) -> dict[str, Any]:
        labels = ["correct", "incorrect"]
        row = {"question": self.text(18), "answer": self.text(3), "context": [self.text(130) for _ in range(4)]}
        row |= {"label": self.random.choice(labels), "groups": {"hops": self.random.choice("234")}}
        return self.result(row, labels, 15)

    def stance(self) -> dict[str, Any]:
        labels, target = ["favor", "against", "neutral"], self.random.choice(self.vocabulary[50:56])
        groups = {name: self.random.choice(["yes", "no"]) for name in ("seen", "Imp", "mlT", "mlS", "Qte", "Sarc")}
        row = {"text": self.text(100), "target": target, "label": self.random.choice(labels)}
        return self.result(row | {"groups": {"target": target, **groups}}, labels, 36)

    def result(self, row: dict[str, Any], labels: list[str], steps: int) -> dict[str, Any]:
        draw = self.random.random
        usage = {"calls": steps, "input_tokens": int(9000 * draw()), "output_tokens": int(900 * draw())}
        stored = {"input": row, "usage": usage | {"seconds": 5 * draw()}}
        if draw() < 0.02:
            return stored | {"error": {"kind": "parse", "message": "No verdict in the reply.", "reply": self.text(80)}}
        return stored | {
            "verdict": row["label"] if draw() < 0.6 else self.random.choice(labels),
            "confidence": draw(),
            "entropy": {"value": 3 * draw(), "exact": True},
            "steps": [
                {"stage": "reason", "question": self.text(12), "statements": [self.text(20), self.text(15)]}
                for _ in range(steps)
            ],
        }


def measure(job: str, folder: Path) -> None:
    """Runs in a process of its own, so that the time includes imports and the peak memory is this job's."""
    start = time.perf_counter()
    from rich.console import Console

    from veridic.eval.comparison import Scored
    from veridic.eval.report import write_report
    from veridic.eval.summary import summarise
    from veridic.eval.tables import print_tables
    from veridic.types import Result

    stored, report = folder / f"{job}.jsonl", folder / f"{job}.html"
    with stored.open(encoding="utf-8") as lines:
        results = [Result.model_validate_json(line) for line in lines]
    metric, mean_over = HEADLINES[job]
    summary = summarise(results, job=job, metric=metric, mean_over=mean_over)
    (folder / f"{job}.json").write_text(summary.model_dump_json(indent=2), encoding="utf-8")
    scored = [Scored(job, "synthetic", summary, results)]
    print_tables(scored, [], Console(file=io.StringIO()))
    write_report(scored, [], report)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{job}: {summary.n:,} rows, {stored.stat().st_size / 1e6:.0f} MB stored, "
        f"{time.perf_counter() - start:.1f} s ({time.process_time():.1f} s of CPU), "
        f"peak {peak / 1e6:.0f} MB, report {report.stat().st_size / 1e6:.1f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000)
    parser.add_argument("--keep", type=Path, help="leave the rows and reports in this folder")
    parser.add_argument("--measure", choices=HEADLINES, help="score this job's rows, already in the --keep folder")
    options = parser.parse_args()
    if options.measure:
        measure(options.measure, options.keep)
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder, rows = options.keep or Path(scratch), Rows()
        folder.mkdir(parents=True, exist_ok=True)
        for job in HEADLINES:
            with (folder / f"{job}.jsonl").open("w", encoding="utf-8") as lines:
                for number in range(options.rows):
                    print(json.dumps({"id": number, **getattr(rows, job)()}), file=lines)
            subprocess.run([sys.executable, __file__, "--measure", job, "--keep", folder], check=True)


if __name__ == "__main__":
    main()
