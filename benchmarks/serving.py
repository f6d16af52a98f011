"""32 clients of `veridic serve` against a file's run, on the same rows: python -m benchmarks.serving [ROWS]

They are `qags` dev rows for the default `verify`. `VERIDIC_DATA` names the benchmarks' folder.
"""

import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import requests

import veridic
from benchmarks.speed.timing import dev_rows

CLIENTS, WARMING = 32, 16

chosen = dev_rows("qags", WARMING + int(sys.argv[1] if sys.argv[1:] else 96))
rows = [{name: row[name] for name in ("id", "answer", "context")} for row in chosen]
warming, rows = rows[:WARMING], rows[WARMING:]
command = [sys.executable, "-m", "veridic", "serve", "verify", "--port", "0", "--no-cache"]
with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server, ThreadPoolExecutor(CLIENTS) as clients:
    try:
        url = next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))

        def ask(row: dict) -> dict:
            return requests.post(f"{url}/verify", json=row, timeout=3600).json()

        list(clients.map(ask, warming))
        started = time.perf_counter()
        replies = list(clients.map(ask, rows))
        served = len(rows) / (time.perf_counter() - started)
    finally:
        server.terminate()
checker = veridic.load("verify", cache=False)
checker.batch(warming)
started = time.perf_counter()
results = checker.batch(rows)
run = len(rows) / (time.perf_counter() - started)
own = sum(reply.get("input") == row and bool(reply["verdict"]) for reply, row in zip(replies, rows, strict=True))
same = sum(reply.get("verdict") == result.verdict for reply, result in zip(replies, results, strict=True))
print(f"{own} of {len(rows)} clients' requests got their own reply, {same} with the runner's verdict.")
print(f"Rows a second: {served:.2f} served, {run:.2f} by the runner: {served / run:.0%}.")
