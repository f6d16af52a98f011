"""What `verify --repair` keeps and removes of RAGTruth's faulty replies, going by its annotators' marks.

python -m benchmarks.repair [--split test] [--rows 100]

`VERIDIC_DATA` names the benchmarks' folder. Readings are cached, so a run that is stopped loses little.
"""

import argparse
import json
import os
import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

import numpy as np

import veridic
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.types import Result

SUMMARIES = Path(__file__).parent / "summaries"
SHARES = {  # Each count, and the one that it is a share of.
    "first_draft_passed": "flagged",
    "passed": "flagged",
    "faithful_kept": "faithful",
    "faulty_gone": "faulty",
}


def kept(answer: str, repaired: str) -> set[int]:
    """The places of the answer's characters that stand in the repair, by aligning their words and marks."""
    old, new = (list(re.finditer(r"\w+|\S", text)) for text in (answer, repaired))
    matcher = SequenceMatcher(None, *([each[0].lower() for each in own] for own in (old, new)), autojunk=False)
    found = (each for start, _, size in matcher.get_matching_blocks() for each in old[start : start + size])
    return {place for each in found for place in range(*each.span())}


def counted(row: Row, result: Result) -> dict[str, int]:
    """Blanks are not counted. A reply in which the reader found no fault keeps all of its faults."""
    assert result.repaired is not None, result.error
    everything = {place for place, character in enumerate(row["answer"]) if not character.isspace()}
    faulty = everything & {place for span in row["spans"] for place in range(*span)}
    left = kept(row["answer"], result.repaired)
    drafts = [step.model_dump()["verdict"] for step in result.steps if step.stage == "draft"]
    return {
        "rows": 1,
        "flagged": result.verdict == "incorrect",
        "drafts": len(drafts),
        "first_draft_passed": drafts[:1] == ["correct"],
        "passed": drafts[-1:] == ["correct"],
        "faithful": len(everything - faulty),
        "faithful_kept": len(left - faulty),
        "faulty": len(faulty),
        "faulty_gone": len(faulty - left),
        str(result.repair): 1,
    }


def summary_of(counts: Sequence[dict[str, int]]) -> dict[str, Any]:
    """Each share has a 95% bootstrap interval over the replies."""
    totals, shares = Counter[str](), {}
    for own in counts:
        totals.update({name: int(count) for name, count in own.items()})
    draws = np.random.default_rng(0).integers(len(counts), size=(2000, len(counts)))
    for name, whole in SHARES.items():
        part, total = (np.array([own[key] for own in counts])[draws].sum(1) for key in (name, whole))
        interval = np.quantile(part / np.maximum(total, 1), [0.025, 0.975])
        shares[name] = [round(float(each), 3) for each in (totals[name] / max(totals[whole], 1), *interval)]
    return {"shares": shares, "counts": dict(totals)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--split", default="test")
    parser.add_argument("--rows", type=int, default=100)
    options, data = parser.parse_args(), os.environ.get("VERIDIC_DATA")
    rows = BENCHMARKS["ragtruth"].rows(options.split, Path(data) if data else None)
    rows = [row for row in rows if row["spans"]][: options.rows]
    results = veridic.load("verify", repair=True, concurrency=2).batch(rows)
    counts = [(row["groups"]["task"], counted(row, result)) for row, result in zip(rows, results, strict=True)]
    summary = {"all": summary_of([own for _, own in counts])}
    summary |= {task: summary_of([own for name, own in counts if name == task]) for task in sorted(dict(counts))}
    print(*(f"{task}: {own}" for task, own in summary.items()), sep="\n")
    path = SUMMARIES / f"repair-{options.split}-{options.rows}.json"
    SUMMARIES.mkdir(exist_ok=True)
    path.write_text(f"{json.dumps(summary)}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
