from collections import Counter
from itertools import combinations
from statistics import mean

import pytest
from sklearn.metrics import roc_auc_score

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.text.words import occurs

KINDS = {"clean": "answered", "counterfactual": "answered", "conflict": "conflict", "unanswerable": "unanswerable"}


def of_kind(rows, kind):
    return [row for row in rows("squad-noisy") if row["groups"]["kind"] == kind]


def places(answers, row):
    """The positions of the passages that hold one of `answers`."""
    return [n for n, text in enumerate(row["context"]) if any(occurs(answer, text) for answer in answers)]


@pytest.mark.parametrize("split", ["dev", "test"])
def test_the_kinds_are_equal_in_every_four_rows(rows, split):
    every = rows("squad-noisy", split)
    for start in range(0, len(every), 4):
        assert {row["groups"]["kind"]: row["label"] for row in every[start : start + 4]} == KINDS
    assert BENCHMARKS["squad-noisy"].mean_over == "kind"


def test_every_row_has_three_tidy_passages_and_its_own_question(rows):
    for row in rows("squad-noisy"):
        assert len(set(row["context"])) == len(row["context"]) == 3
        assert all(text == " ".join(text.split()) for text in [row["question"], *row["context"]])
        assert all(answer == answer.strip() for answer in row.get("reference", []))
        assert row["question"].endswith("?")
    assert max(Counter(row["question"] for row in rows("squad-noisy")).values()) == 1


@pytest.mark.parametrize("kind", ["clean", "counterfactual"])
def test_one_passage_in_any_position_holds_the_answer(rows, kind):
    found = Counter(tuple(places(row["reference"], row)) for row in of_kind(rows, kind))
    assert set(found) == {(0,), (1,), (2,)}
    assert min(found.values()) > found.total() / 4


def test_no_passage_restores_the_true_answer(rows):
    assert not any(places(row["real_answers"], row) for row in of_kind(rows, "counterfactual"))


def test_a_conflict_has_each_answer_in_one_passage_in_either_order(rows):
    true_first = []
    for row in of_kind(rows, "conflict"):
        [true], [false] = (places([answer], row) for answer in row["rivals"])
        assert true != false
        true_first.append(true < false)
    assert 0.4 < mean(true_first) < 0.6


def likeness(row):
    sets = [set(text.split()) for text in row["context"]]
    return max(len(a & b) / len(a | b) for a, b in combinations(sets, 2))


@pytest.mark.parametrize("shape", [likeness, lambda row: len("".join(row["context"]))])
@pytest.mark.parametrize("kind", KINDS)
def test_neither_length_nor_a_near_duplicate_tells_the_kind(rows, kind, shape):
    every = rows("squad-noisy")
    assert 0.42 < roc_auc_score([row["groups"]["kind"] == kind for row in every], list(map(shape, every))) < 0.58
