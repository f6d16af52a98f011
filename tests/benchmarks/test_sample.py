from collections import Counter

import pytest

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.inputs import AnswerInputs, StanceInputs, VerifyInputs
from veridic.text.words import occurs


@pytest.mark.parametrize(
    ("job", "inputs", "labels"),
    [
        ("answer", AnswerInputs, {"answered": 8, "unanswerable": 4, "conflict": 4}),
        ("verify", VerifyInputs, {"correct": 8, "incorrect": 8}),
        ("stance", StanceInputs, {"favor": 5, "against": 5, "neutral": 5}),
    ],
)
def test_the_shipped_rows_are_valid_short_and_balanced(job, inputs, labels):
    benchmark = BENCHMARKS[f"sample-{job}"]
    rows = benchmark.rows()
    assert Counter(row["label"] for row in rows) == labels
    assert len({row["id"] for row in rows}) == len(rows)
    assert "model-labelled" in benchmark.summary
    for row in rows:
        inputs.read(row)
        assert len(" ".join(row.get("context", [])).split()) < 80


def test_the_gold_answers_stand_in_their_contexts():
    for row in BENCHMARKS["sample-answer"].rows():
        assert len(row["context"]) == 2
        for answer in row.get("reference", [])[:1] + row.get("rivals", []):
            assert sum(occurs(answer, text) for text in row["context"]) == 1
