import json
from collections import Counter
from importlib.resources import files

import pytest

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.inputs import VerifyInputs

MARKDOWN = BENCHMARKS["markdown"]
STYLES = ("citations", "fragments", "headings", "labels", "steps", "table", "pronouns", "framing", "partial", "code")
CHANGES = {"number", "date", "name", "negation", "swap", "wording"}


def pairs(split):
    text = (files("veridic.eval") / "samples" / f"markdown-{split}.jsonl").read_text(encoding="utf-8")
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize(("split", "size"), [("dev", 90), ("test", 100)])
def test_each_split_is_valid_and_even_in_labels_styles_and_changes(split, size):
    rows = MARKDOWN.rows(split)
    assert Counter(row["label"] for row in rows) == {"correct": size, "incorrect": size}
    assert Counter(row["groups"]["style"] for row in rows) == dict.fromkeys(STYLES, 2 * size // len(STYLES))
    changes = Counter(row["groups"]["change"] for row in rows if row["label"] == "incorrect")
    assert set(changes) == CHANGES
    assert max(changes.values()) - min(changes.values()) <= 1
    for row in rows:
        VerifyInputs.read(row)
        assert 1 <= len(row["context"]) <= 3
        assert 50 <= len(" ".join(row["context"]).split()) <= 120


@pytest.mark.parametrize("split", MARKDOWN.splits)
def test_twins_differ_in_one_place(split):
    rows = {row["id"]: row for row in MARKDOWN.rows(split)}
    for pair in pairs(split):
        faithful, twin = (rows[f"markdown-{pair['id']}-{label}"] for label in ("correct", "incorrect"))
        old, new = pair["change"]
        assert old != new
        assert faithful["answer"].count(old) == 1
        before, after = faithful["answer"].split(old)
        assert twin == faithful | {"id": twin["id"], "answer": before + new + after, "label": "incorrect"}


def test_no_two_pairs_share_an_id_a_question_or_a_passage_within_or_across_splits():
    every = pairs("dev") + pairs("test")
    uses = Counter(text for pair in every for text in (pair["id"], pair["question"], *pair["context"]))
    assert set(uses.values()) == {1}


def test_the_summary_says_who_labelled_the_rows():
    assert "model-written and model-labelled" in MARKDOWN.summary
