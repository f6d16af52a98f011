"""Time and peak memory of a file's run with a scripted model: python -m benchmarks.streaming [ROWS ...]"""

import csv
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def run(rows: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        with (file := Path(folder, "rows.csv")).open("w", newline="", encoding="utf-8") as opened:
            lines = ([n, f"Note {n} says so.", f"Café {n}. {'The mill was restored. ' * 40}"] for n in range(rows))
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
    print(f"{size:,} rows, CSV to CSV: {1000 * (seconds - start) / size:.2f} ms a row, DSPy included; {peak:.0f} MiB")
