"""Peak memory and speed of `veridic distill` on examples of a given length: python benchmarks/training_memory.py"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from transformers import AutoTokenizer

parser = argparse.ArgumentParser()
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
parser.add_argument("--prompt", type=int, default=1024, help="Tokens, at most.")
parser.add_argument("--reply", type=int, default=200, help="Tokens, about.")
options = parser.parse_args()
per_word = len(AutoTokenizer.from_pretrained(options.model).encode(" rain", add_special_tokens=False))
WORDING = 130  # Tokens of the template and the instructions, with a little to spare.

with tempfile.TemporaryDirectory() as folder:
    text, reasons = (" rain" * (tokens // per_word) for tokens in (options.prompt - WORDING, options.reply - 20))
    reply = f"<reasoning>{reasons}</reasoning><stance>favor</stance>"
    rows = [{"text": f"{n}{text}", "target": "rain", "label": "favor", "reply": reply} for n in range(8)]
    for name, lines in {"rows": rows, "traces": rows[:4]}.items():
        Path(folder, f"{name}.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    flags = f"--teacher traces.jsonl --method cot --student {options.model} --epochs 1 --batch 2 --aside 0 -o out"
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "veridic", "distill", "stance", "rows.jsonl", *flags.split()], cwd=folder, check=True
    )
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
    print(f"Peak {peak:.1f} GB; {time.perf_counter() - started:.0f} s for four examples, loading included.")
