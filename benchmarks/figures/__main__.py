"""Run what has no stored summary yet, and rewrite the tables of docs/figures.md and the README: `make figures`.

To run something again, delete its summary and its folder in the work folder.
`VERIDIC_DATA` names the benchmarks' folder.
"""

import argparse
from pathlib import Path

from benchmarks.figures.gains import GAINS
from benchmarks.figures.runs import RUNS
from benchmarks.figures.tables import PAGE, README, draw, filled

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", default="*", help="A pattern for the summaries' names, such as 'vast-*'.")
parser.add_argument("--work", type=Path, default=Path("build/figures"), help="Where the results stay.")
options = parser.parse_args()
for run in [*RUNS, *GAINS]:
    if run.file.match(f"{options.only}.json") and not run.stored():
        run.run(options.work)
for page in (PAGE, README):
    page.write_text(filled(page.read_text(encoding="utf-8")), encoding="utf-8")
draw()
