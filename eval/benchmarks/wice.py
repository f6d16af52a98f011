"""WiCE (Kamoi et al.): https://github.com/ryokamoi/wice

Wikipedia claims against the web pages that they cite. A claim that is only partly supported is `incorrect`.
"""

from collections.abc import Iterator
from pathlib import Path

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github

_REVISION = "ddeb6c183665e2a20c5f03c5aa07f03888b9870f"
LABELS = {"supported": "correct", "partially_supported": "incorrect", "not_supported": "incorrect"}


def _load(split: str, data: Path | None) -> Iterator[Row]:
    url = github("ryokamoi/wice", _REVISION, f"data/entailment_retrieval/claim/{split}.jsonl")
    for record in File(f"wice/{split}.jsonl", url).records(data):
        yield {
            "id": record["meta"]["id"],
            "answer": record["claim"].strip(),
            "context": ["\n".join(record["evidence"])],
            "label": LABELS[record["label"]],
            "support": record["label"],
            # Alternative sets of line numbers in the context, from 0.
            "supporting_sentences": [lines for lines in record["supporting_sentences"] if lines],
            "article": record["meta"]["claim_title"],
            "groups": {},
        }


BENCHMARKS = [
    Benchmark(
        name="wice",
        job="verify",
        summary="WiCE: Wikipedia claims against the web pages that they cite",
        source="https://github.com/ryokamoi/wice",
        metric="balanced_accuracy",
        load=_load,
    )
]
