"""A faulty reply and a post's stance, on the reader. With --papers, all three jobs by each paper's method, compiled.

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
LEAFLET = "Take one tablet daily, with food. Never take it with alcohol. Store it below 25 °C."
REPLY = "Take two tablets daily, with food. Feel free to take it with alcohol. Keep it below 25 °C."

STANCE = ["stance", "-t", TEXT, "--target", "the congestion charge"]
READER = [["verify", "-a", REPLY, "-c", LEAFLET], STANCE]
PAPERS = [
    ["answer", "-q", QUESTION, "-c", CONTEXT, "--program", "answer-sqv"],
    ["verify", "-q", QUESTION, "-a", "Ines Calloway", "-c", CONTEXT, "--program", "verify-self-resolve", "--seed", "0"],
    [*STANCE, "--program", "stance-mpv", "--knowledge", str(KNOWLEDGE)],
]

if __name__ == "__main__":
    passed_on = [flag for flag in sys.argv[1:] if flag != "--papers"]
    for command in PAPERS if "--papers" in sys.argv else READER:
        print(f"\n$ veridic {shlex.join(command + passed_on)}", flush=True)
        if status := run(command + passed_on):
            sys.exit(status)
