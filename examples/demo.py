"""The three jobs on a real model: `grounded` by default, and each paper's method with --papers.

Any other flag, such as --model or --base-url, is passed on. The texts here are model-written.
"""

import shlex
import sys
from pathlib import Path

from veridic.cli.main import run

CONTEXT = "The Orvane footbridge opened in 1931. It was designed by Ines Calloway, and rebuilt in 1974 by Tomas Reyl."
QUESTION = "Who designed the Orvane footbridge?"
TEXT = "Since the congestion charge began, my bus is on time and the air is cleaner. Keep it!"
KNOWLEDGE = Path(__file__).parent / "knowledge"

COMMANDS = [
    (["answer", "-q", QUESTION, "-c", CONTEXT], ["--method", "sqv", "--seed", "0"]),
    (["verify", "-q", QUESTION, "-a", "Ines Calloway", "-c", CONTEXT], ["--method", "self-resolve", "--seed", "0"]),
    (["stance", "-t", TEXT, "--target", "the congestion charge"], ["--method", "mpv", "--knowledge", str(KNOWLEDGE)]),
]

if __name__ == "__main__":
    passed_on = [flag for flag in sys.argv[1:] if flag != "--papers"]
    for command, paper in COMMANDS:
        arguments = command + paper * ("--papers" in sys.argv) + passed_on
        print(f"\n$ veridic {shlex.join(arguments)}", flush=True)
        if status := run(arguments):
            sys.exit(status)
