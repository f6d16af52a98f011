"""RAGAS's faithfulness as a contender, on the default chat model behind a `llama-server` on loopback."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import torch

from benchmarks.speed.llama import llama_server
from benchmarks.speed.timing import DATA
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.runs import hardware
from veridic.eval.summary import Summary, summarise
from veridic.inputs import passages_of
from veridic.settings import DEFAULT_MODEL
from veridic.types import Failure, Result, Usage

PYTHON, WORKER = Path("build/ragas/bin/python"), Path(__file__).with_name("ragas_worker.py")
SLOTS, CONTEXT_TOKENS = 10, 40960


def summary_of(name: str, count: int, folder: Path) -> Summary:
    """An answer is `correct` if all its statements hold. RAGAS's own scores stay in `folder`."""
    benchmark, raw = BENCHMARKS[name], folder / "scores.json"
    rows = benchmark.rows("test", DATA)[:count]
    if not raw.exists():
        folder.mkdir(parents=True, exist_ok=True)
        raw.write_bytes(_scores(rows))
    scored = json.loads(raw.read_bytes())
    results = [_result(*pair, scored["seconds"] / count) for pair in zip(rows, scored["rows"], strict=True)]
    summary = summarise(results, job=benchmark.job, metric=benchmark.metric, mean_over=benchmark.mean_over)
    summary.run = {"benchmark": name, "split": "test", "model": {"model": DEFAULT_MODEL}, "hardware": hardware()}
    return summary


def _scores(rows: list[Row]) -> bytes:
    given = [row | {"context": [passage.text for passage in passages_of(row["context"])]} for row in rows]
    with llama_server(Path("build/llama"), DEFAULT_MODEL, torch.float32, SLOTS, CONTEXT_TOKENS) as url:
        return subprocess.check_output(
            [PYTHON, "-I", WORKER, url, str(SLOTS)],
            input=json.dumps(given).encode(),
            env=os.environ | {"RAGAS_DO_NOT_TRACK": "true"},
        )


def _result(row: Row, outcome: dict[str, Any], seconds: float) -> Result:
    result = Result(id=row["id"], input=row, usage=Usage(**outcome["usage"], seconds=seconds))
    if "fault" in outcome:
        result.error = Failure(kind=outcome["fault"], message=outcome.get("message", ""))
    else:
        result.verdict = "correct" if outcome["score"] == 1 else "incorrect"
    return result
