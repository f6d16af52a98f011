"""A small set for each job that ships with Veridic. A model wrote and labelled the rows, and their facts are invented.

They show that a setup works. They are too few to rank methods.
"""

import json
from functools import partial
from importlib.resources import files
from pathlib import Path

from veridic.eval.benchmarks.base import Benchmark, Row


def _load(job: str, split: str, data: Path | None) -> list[Row]:
    text = (files("veridic.eval") / "samples" / f"{job}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


BENCHMARKS = [
    Benchmark(
        name=f"sample-{job}",
        job=job,
        summary=f"A few short {job} rows with invented facts, model-written and model-labelled",
        source="the veridic package",
        metric=metric,
        load=partial(_load, job),
        splits=("test",),
        main_group="kind",
    )
    for job, metric in {"answer": "accuracy", "verify": "balanced_accuracy", "stance": "macro_f1"}.items()
]
