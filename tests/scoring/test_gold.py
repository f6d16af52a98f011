"""Scores are named for what they measure, and no trivial reply wins them."""

import json
from pathlib import Path

import pytest

from support.commands import write_rows
from support.server import fill

CONTEXT = "The ferry is the Marlow. " + "It is painted blue, and leaves the old quay at dawn. " * 6


def summary_of(cli, server, rows, *flags):
    assert cli("eval", write_rows("rows.jsonl", rows), "-o", "out", *server.flags, *flags).status == 0
    return json.loads(next(Path("out").rglob("summary.json")).read_text())


def test_without_references_only_the_verdict_is_scored_and_it_says_so(cli, server):
    server.script = lambda body: fill(body, answer="no")
    rows = [{"question": "Is it blue?", "context": CONTEXT, "label": "answered"}]
    said = cli("answer", write_rows("plain.jsonl", rows), *server.flags).err
    assert "intervals: verdict accuracy 1.00" in said and ", accuracy" not in said
    assert summary_of(cli, server, rows)["headline"] == "verdict_accuracy"
    said = cli("answer", write_rows("gold.jsonl", [rows[0] | {"reference": "yes"}]), *server.flags).err
    assert all(f"{name} 0.00" in said for name in ("intervals: accuracy", "exact match", "token f1"))


def test_copying_the_context_wins_only_the_papers_string_match(cli, server):
    server.script = lambda body: fill(body, answer="It is the Marlow")
    summary = summary_of(cli, server, [{"question": "Which ferry?", "context": CONTEXT, "reference": "Marlow"}])
    names = ("accuracy", "string_match", "exact_match", "token_f1")
    own, copied = (
        [each["metrics"][name]["value"] for name in names]
        for each in (summary, summary["baselines"]["answer in context"])
    )
    assert own == [1, 1, 0, 0.5] and copied == pytest.approx([0, 1, 0, 0], abs=0.05)


@pytest.mark.parametrize("spelt", ["no_claims", "No claims"])
def test_no_claims_is_a_gold_label(cli, server, spelt):
    rows = [
        {"answer": "Blue", "context": CONTEXT, "label": "correct"},
        {"answer": "Hello", "context": "c", "label": spelt},
    ]
    assert "2 gold labels" in cli("verify", write_rows("plain.jsonl", rows), *server.flags).err
    assert summary_of(cli, server, rows)["confusion"]["no_claims"]["correct"] == 1
