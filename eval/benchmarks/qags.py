"""QAGS on CNN/DailyMail (Wang et al.): https://github.com/W4ngatang/qags

A row is one sentence of a machine-written summary, against its article.
Its label is the majority vote of three crowd workers.
"""

from collections.abc import Iterator
from pathlib import Path

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.sampling import digest
from veridic.eval.benchmarks.splitting import split_of

FILE = File(
    "qags/mturk_cnndm.jsonl",
    github("W4ngatang/qags", "47798e9b63344e2d3fb4df2def6edc18e9402d30", "data/mturk_cnndm.jsonl"),
)


def _load(split: str, data: Path | None) -> Iterator[Row]:
    for record in FILE.records(data):
        article = record["article"].strip()
        if split_of(article) != split:
            continue
        for number, sentence in enumerate(record["summary_sentences"]):
            votes = [vote["response"] for vote in sentence["responses"]]
            yield {
                "id": f"qags-{digest(article)}-{number}",
                "answer": sentence["sentence"].strip(),
                "context": [article],
                "label": "correct" if votes.count("yes") > len(votes) / 2 else "incorrect",
                "groups": {},
            }


BENCHMARKS = [
    Benchmark(
        name="qags",
        job="verify",
        summary="QAGS: sentences of news summaries against their articles",
        source="https://github.com/W4ngatang/qags",
        metric="balanced_accuracy",
        load=_load,
    )
]
