"""Write MuSiQue's rows with short contexts as dev.jsonl and test.jsonl, for measuring a large model on a small CPU.

python benchmarks/short_musique.py --data DIR -o FOLDER
"""

import argparse
import json
from pathlib import Path

from veridic.eval.benchmarks.catalog import BENCHMARKS

MOST_CHARACTERS = 1100

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    given = parser.parse_args()
    given.output.mkdir(parents=True, exist_ok=True)
    for split in ("dev", "test"):
        rows = [
            row for row in BENCHMARKS["musique"].rows(split, given.data) if len(row["context"][0]) <= MOST_CHARACTERS
        ]
        (given.output / f"{split}.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        print(f"{split}: {len(rows)} rows")
