"""Markdown answers in the styles of RAG systems, shipped with Veridic. A model wrote and labelled them.

A line of a file is a faithful answer about invented facts, and one replacement in it that makes one fact wrong.
It gives two rows: the answer and its changed twin.
"""

import json
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from veridic.eval.benchmarks.base import Benchmark, Row


def _load(split: str, data: Path | None) -> Iterator[Row]:
    text = (files("veridic.eval") / "samples" / f"markdown-{split}.jsonl").read_text(encoding="utf-8")
    for pair in map(json.loads, text.splitlines()):
        old, new = pair["change"]
        for label, answer in {"correct": pair["answer"], "incorrect": pair["answer"].replace(old, new)}.items():
            yield {
                "id": f"markdown-{pair['id']}-{label}",
                "question": pair["question"],
                "answer": answer,
                "context": list(pair["context"]),
                "label": label,
                "groups": {"style": pair["style"], "change": pair["kind"]},
            }


BENCHMARKS = [
    Benchmark(
        name="markdown",
        job="verify",
        summary="Markdown answers and twins with one fact changed, model-written and model-labelled",
        source="the veridic package",
        metric="balanced_accuracy",
        load=_load,
        main_group="style",
    )
]
