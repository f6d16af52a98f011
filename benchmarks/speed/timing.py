"""Timing a runner on rows, and finding where the time goes."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import torch
import yappi

from veridic.batch.rows import Row, items_of
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.base import Row as Columns
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.metrics.answers import is_right
from veridic.types import Result

DATA = Path(folder) if (folder := os.environ.get("VERIDIC_DATA")) else None
_CHECKOUT = Path(__file__).parents[2]
_OURS = tuple(f"{_CHECKOUT / name}{os.sep}" for name in ("veridic", "programs", "signatures", "metrics", "compiled"))


@dataclass
class Timed:
    results: list[Result]
    seconds: float

    def line(self, name: str, ours: "Timed") -> str:
        rows, errors = len(self.results), [each.error for each in self.results if each.error]
        read, written = self.tokens("input_tokens"), self.tokens("output_tokens")
        return (
            f"  {name:14} {self.seconds / rows:7.2f} s a row, {3600 * rows / self.seconds:6,.0f} rows an hour;"
            f" tokens a row {read / rows:6,.0f} in, {written / rows:5,.0f} out; {len(errors)} errors;"
            f" {self.seconds / ours.seconds:.2f} times our time"
        ) + "".join(f"\n    {error!r}" for error in errors)

    def agreement(self, name: str, exact: "Timed") -> str:
        pairs = list(zip(self.results, exact.results, strict=True))
        same = sum((one.verdict, one.answer) == (other.verdict, other.answer) for one, other in pairs)
        moved = [
            abs(score - other.scores[key])
            for one, other in pairs
            if one.scores and other.scores
            for key, score in one.scores.items()
        ]
        return (
            f"  {name:14} {self.right} right against {exact.right}; the same result on {same};"
            f" a score moves by {sum(moved) / len(moved):.3f} on average, and {max(moved):.3f} at most"
        )

    @property
    def right(self) -> int:
        return sum(is_right(each.input, each.verdict, each.answer) for each in self.results)

    def tokens(self, kind: str) -> int:
        return sum(getattr(each.usage, kind) for each in self.results)


def dev_rows(benchmark: str, count: int) -> list[Columns]:
    return BENCHMARKS[benchmark].rows("dev", DATA)[:count]


def timed(runner: Runner, rows: list[Columns]) -> Timed:
    """Without the time that loading takes."""
    started, loading = time.perf_counter(), runner.engine.loading_seconds
    done = runner.in_order(items_of(map(Row, rows), runner.job.inputs))
    seconds = time.perf_counter() - started - (runner.engine.loading_seconds - loading)
    return Timed(done, seconds)


def own_share(runner: Runner, rows: list[Columns]) -> str:
    """Processor time in Veridic's functions themselves. Tensor operators such as slicing count as theirs."""
    yappi.clear_stats()
    with yappi.run(builtins=True):
        timed(runner, rows)
    functions = list(yappi.get_func_stats())
    ours = sorted((each for each in functions if each.module.startswith(_OURS)), key=lambda each: -each.tsub)
    total = sum(each.tsub for each in functions)
    largest = ", ".join(f"{each.name} {each.tsub / total:.1%}" for each in ours[:4])
    return f"  our own code: {sum(each.tsub for each in ours) / total:.1%} of the profile ({largest})"


def multiplying_rate(dtype: torch.dtype) -> float:
    """Operations a second on large matrices, at best."""
    left, right, seconds = torch.randn(1024, 2048).to(dtype), torch.randn(2048, 2048).to(dtype), []
    for _ in range(8):
        started = time.perf_counter()
        torch.nn.functional.linear(left, right)
        seconds.append(time.perf_counter() - started)
    return 2 * 1024 * 2048 * 2048 / min(seconds)
