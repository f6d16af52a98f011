"""Time and peak memory of a file's run with a scripted model: python -m benchmarks.streaming [ROWS ...]"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import dspy
from dspy.adapters.base import Prompt
from dspy.lm15 import Message, Request, Response, Usage

from veridic.signatures.verify import JudgeDirectly

CONTEXT = "The mill was restored. " * 40


class _Idle(dspy.ChatAdapter):
    """An adapter and an engine that do nothing, so that writing and reading a prompt count as our time."""

    def format(self, *_: Any, **__: Any) -> Prompt:
        return Prompt(messages=(Message.user(CONTEXT),))

    def parse(self, *_: Any) -> dict[str, str]:
        return {"verdict": "correct"}

    def complete(self, request: Request) -> Response:
        return Response(None, request.model, Message.assistant("correct"), "stop", Usage())


def dspy_alone(calls: int = 3000) -> float:
    """The seconds of one bare `Predict`."""
    judge, lm = dspy.Predict(JudgeDirectly), dspy.LM("veridic/idle", "chat", engine=_Idle(), cache=False)
    with dspy.context(lm=lm, adapter=_Idle(), trace=None, disable_history=True):
        for call in range(-1, calls):
            if not call:
                started = time.perf_counter()
            judge(context=[CONTEXT], history=[], question="", given_answer="It says so.")
    return (time.perf_counter() - started) / calls


def run(rows: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "rows.csv")).open("w", newline="", encoding="utf-8") as opened:
            lines = ([n, f"Note {n} says so.", f"Café {n}. {CONTEXT}"] for n in range(rows))
            csv.writer(opened).writerows([["id", "answer", "context"]])
            csv.writer(opened).writerows(lines)
        flags = ["verify", file, "-o", Path(folder, "out.csv"), "--method", "direct", "--no-cache"]
        started = time.perf_counter()
        with subprocess.Popen([sys.executable, "-m", "benchmarks.scripted", *flags], stderr=subprocess.DEVNULL) as job:
            _, status, usage = os.wait4(job.pid, 0)
        assert status == 0
        return time.perf_counter() - started, usage.ru_maxrss / 1024


start, _ = run(1)
for size in map(int, sys.argv[1:] or [10_000, 100_000]):
    seconds, peak = run(size)
    whole, theirs = 1000 * (seconds - start) / size, 1000 * dspy_alone()
    print(f"{size:,} rows, CSV to CSV: {whole:.2f} ms a row, {whole - theirs:.2f} without DSPy's; {peak:.0f} MiB")
