"""Retrieval on its own: how many of a MuSiQue question's supporting paragraphs it finds among all the paragraphs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from veridic.batch.results import to_json
from veridic.eval.benchmarks import musique_retrieval
from veridic.eval.benchmarks.sampling import shuffled
from veridic.eval.knowledge import as_file
from veridic.eval.layout import Column, Grid, Line, label
from veridic.eval.plan import RETRIEVAL, Selection
from veridic.eval.runs import SUMMARY
from veridic.eval.summary import FORMAT_VERSION
from veridic.evidence.index import Index
from veridic.files import write_whole
from veridic.metrics.intervals import Estimate, estimate, rate
from veridic.retrieval import embedder

DEPTHS = (3, 5, 10)
METRICS = (*(f"recall_at_{depth}" for depth in DEPTHS), "accuracy")
Ranking = Literal["fused", "dense", "bm25"]


def measure(selection: Selection, run: Path) -> dict[str, dict[str, Estimate]]:
    """Each ranking's metrics. `accuracy` is the share of questions whose top ten passages hold all that they need."""
    paragraphs, questions = musique_retrieval.load(selection.data)
    questions = shuffled(questions, selection.seed, key=lambda question: question[0])[: selection.limit]
    index, measured = Index.open(as_file(paragraphs)), {}
    for using in get_args(Ranking):
        found = [
            [passage.source for passage in index.search(text, DEPTHS[-1], using=using)] for _, text, _ in questions
        ]
        recalls = np.array([_recalls(sources, needed) for sources, (*_, needed) in zip(found, questions, strict=True)])
        columns = zip(METRICS, map(rate, [*recalls.T, recalls[:, -1] == 1]), strict=True)
        rows = np.arange(len(questions))
        measured[using] = {name: estimate(column, rows, selection.seed) for name, column in columns if column}
        folder = run / RETRIEVAL / using
        folder.mkdir(parents=True, exist_ok=True)
        results = (
            {"id": key, "question": text, "supporting": sorted(needed), "found": sources}
            for (key, text, needed), sources in zip(questions, found, strict=True)
        )
        write_whole(folder / "rankings.jsonl", map(to_json, results))
        about = {
            "benchmark": RETRIEVAL,
            "embedder": embedder.NAME,
            "paragraphs": len(paragraphs),
            "passages": len(index),
        }
        summary = {"format_version": FORMAT_VERSION, "n": len(questions), "metrics": measured[using], "run": about}
        write_whole(folder / SUMMARY, [to_json(summary)])
    return measured


def _recalls(found: Sequence[str | None], needed: set[str]) -> list[float]:
    return [len(needed.intersection(found[:depth])) / len(needed) for depth in DEPTHS]


def table(measured: dict[str, dict[str, Estimate]]) -> Grid:
    columns = [Column(label(name), [metrics[name] for metrics in measured.values()]) for name in METRICS]
    return Grid(RETRIEVAL, [Line(using) for using in measured], columns)
