"""FaithEval (Ming et al., Salesforce): https://github.com/SalesforceAIResearch/FaithEval

Three sets whose contexts lack the answer, disagree with themselves, or contradict common knowledge.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import HUB, File
from veridic.eval.benchmarks.sampling import digest
from veridic.eval.benchmarks.splitting import split_of
from veridic.text.words import normalise

SUMMARIES = {
    "unanswerable": "FaithEval: contexts from which the answer was removed",
    "inconsistent": "FaithEval: contexts that support two different answers",
    "counterfactual": "FaithEval: multiple-choice science questions with contexts that contradict common knowledge",
}


def _file(kind: str) -> File:
    url = f"{HUB}Salesforce/FaithEval-{kind}-v1.0"
    return File(f"faitheval/{kind}.jsonl", url, copies=(f"faitheval/{kind}.json",))


def _gold(kind: str, record: dict[str, Any]) -> Row:
    if kind == "unanswerable":
        return {"label": "unanswerable"}
    if kind == "inconsistent":
        return {"label": "conflict", "rivals": record["answers"]}
    choices = [choice.strip() for choice in record["choices"]["text"]]
    key = record["answerKey"]
    # By position, since some rows number their options and still give a letter as the key.
    position = int(key) - 1 if key.isdigit() else ascii_uppercase.index(key)
    return {"choices": choices, "label": "answered", "reference": [choices[position]]}


def _load(kind: str, split: str, data: Path | None) -> Iterator[Row]:
    seen = set()
    for record in _file(kind).records(data):
        question, context = record["question"].strip(), record["context"].strip()
        row_id = f"{kind}-{digest(question, context)}"
        # The contexts are rewritten and name no article, so the question is all that links rows across the sets.
        if split_of(normalise(question)) == split and row_id not in seen:
            seen.add(row_id)
            yield {"id": row_id, "question": question, "context": [context], **_gold(kind, record), "groups": {}}


BENCHMARKS = [
    Benchmark(
        name=f"faitheval-{kind}",
        job="answer",
        summary=summary,
        source=_file(kind).url,
        metric="accuracy",
        load=partial(_load, kind),
    )
    for kind, summary in SUMMARIES.items()
]
