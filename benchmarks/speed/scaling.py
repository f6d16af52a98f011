"""Time and peak memory of the real command, at one size and at ten times that."""

import os
import subprocess
import sys
import tempfile
from argparse import Namespace
from pathlib import Path

from benchmarks.speed.timing import dev_rows
from veridic.batch.results import read_results, to_json
from veridic.eval.benchmarks.base import Row


def _run(command: list[str], rows: list[Row]) -> tuple[float, float]:
    """The rows' seconds, which leave out loading, and the process's peak in GB."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "rows.jsonl").write_text("".join(f"{to_json(row)}\n" for row in rows), encoding="utf-8")
        whole = [sys.executable, "-m", "veridic", *command, "rows.jsonl", "-o", "out.jsonl", "--no-cache"]
        with subprocess.Popen(whole, cwd=folder, stderr=subprocess.DEVNULL) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, whole
        return sum(each.usage.seconds for each in read_results(Path(folder, "out.jsonl"))), usage.ru_maxrss * 1024 / 1e9


def compare(options: Namespace) -> None:
    comments, claims, questions = dev_rows("vast", 480), dev_rows("qags", 160), dev_rows("squad-noisy", 200)
    others = list(dict.fromkeys(passage for row in questions[4:] for passage in row["context"]))

    def widened(passages: int) -> list[Row]:
        return [row | {"context": [*row["context"], *others[: passages - 3]]} for row in questions[:4]]

    chat = ["stance", "--method", "direct", "--model", options.model]
    trials = {
        "a chat model, 48 and 480 rows": (chat, comments[:48], comments),
        "grounded, 16 and 160 rows": (["verify"], claims[:16], claims),
        "grounded, 6 and 60 passages": (["answer"], widened(6), widened(60)),
    }
    for name, (command, *sizes) in trials.items():
        (short, small), (long, large) = (_run(command, rows) for rows in sizes)
        time = f"{short:.0f} and {long:.0f} s, {long / short:.1f} times"
        print(f"{name}: {time}; {small:.1f} and {large:.1f} GB, {large / small:.2f} times", flush=True)
