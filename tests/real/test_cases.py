"""Rows that each stand for a kind of fault. They are model-written and model-labelled, and must never be trained on."""

from pathlib import Path

import pytest

import veridic
from veridic.metrics.answers import is_right

from support.commands import read_rows

# What the shipped weights get wrong.
MISSED = {"refusal_with_typo-1", "checkbox_form-1", "p06", "several_answers-1"}
KNOWN_MISS = [pytest.mark.xfail(raises=AssertionError), pytest.mark.slow]
CASES = [
    pytest.param(job, row, id=row["id"], marks=KNOWN_MISS * (row["id"] in MISSED))
    for job in ("verify", "answer")
    for row in read_rows(Path(__file__).parent / "cases" / f"{job}.jsonl")
]


@pytest.mark.parametrize(("job", "row"), CASES)
def test_a_case(job, row):
    result = veridic.load(job, precision="float32")(**row)
    assert is_right(row, result.verdict, result.answer)
