"""Every contender in one run: `make speed`, or `python -m benchmarks.speed --help` in a checkout.

Nothing else should run meanwhile. `VERIDIC_DATA` names the benchmarks' folder.
"""

import argparse
from pathlib import Path

from benchmarks.speed import chat, precision, readers, scaling
from veridic.eval.runs import hardware

PARTS = {"chat": chat.compare, "readers": readers.compare, "precision": precision.compare, "scaling": scaling.compare}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--part", choices=PARTS, action="append", help="Default: all.")
parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
parser.add_argument("--method", choices=chat.METHODS, action="append", help="Default: both.")
parser.add_argument("--contender", choices=chat.CONTENDERS, action="append", help="Beside ours. Default: all.")
parser.add_argument("--rows", type=int, default=4, help="For each of the papers' methods.")
parser.add_argument("--reader-rows", type=int, default=40, help="For each set of readers and precision.")
parser.add_argument("--llama", type=Path, default=Path("build/llama"), help="What `make llama-server` made.")
options = parser.parse_args()
print(hardware())
for name in options.part or PARTS:
    PARTS[name](options)
