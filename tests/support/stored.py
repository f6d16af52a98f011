"""Store one small file of each format in a new folder: python -m support.stored FOLDER

Do so when a format's version rises. The folders in tests/promises stand for users' files, and never change.
"""

import os
import shlex
import shutil
import sys
from pathlib import Path

from veridic.cli.main import run
from veridic.evidence.index import Index
from veridic.types import Passage

from support import CONTEXT, TINY
from support.commands import write_rows
from support.labelled import labelled, oracle
from support.server import ScriptedServer, failure, prompt_of

DISTILL = f"distill stance rows.jsonl --student {TINY} --epochs 1 --rank 1 --layers 1 --aside 12 --seed 0 -o student"


def veridic(line, *flags, status=0):
    assert run([*shlex.split(line), *flags]) == status, line


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    os.chdir(sys.argv[1])
    write_rows("rows.jsonl", labelled("stance", 24))
    write_rows("few.jsonl", labelled("stance", 4))
    with ScriptedServer() as server:
        direct = ["--method", "direct", "--no-cache", *server.flags]
        server.script = oracle
        veridic("stance few.jsonl -o results.jsonl", *direct)
        veridic("stance few.jsonl -o table.csv", *direct)
        veridic("sample table.csv -n 3 -o sheet.csv")
        veridic("eval few.jsonl --method cot -o run", *direct)
        veridic("compile stance rows.jsonl --demos 3 -o program.json", *direct)
        server.script = lambda body: failure(401, "Wrong key") if "Note 2" in prompt_of(body) else oracle(body)
        veridic("stance few.jsonl -o stopped.jsonl --concurrency 1", *direct, status=2)
    veridic("export program.json -o prompts")
    veridic(DISTILL)
    write_rows("claim.jsonl", [{"answer": "The Orvane footbridge opened in 1932.", "context": CONTEXT}])
    veridic("verify claim.jsonl -o claims.jsonl")
    Index.from_passages([Passage(text=CONTEXT, source="bridge.md"), Passage(text="It rained.")]).save(Path("index"))
    shutil.rmtree("student/work/runs")
    for unneeded in [*Path().rglob("*lock"), Path("run/report.html")]:
        unneeded.unlink()
