from collections import Counter
from statistics import mean

import pytest

from veridic.eval.benchmarks import musique_retrieval
from veridic.text.words import occurs

BOTH = pytest.mark.parametrize("name", ["musique", "musique-hard"])


def in_context(row):
    return occurs(row["answer"], row["context"][0])


def test_every_question_with_text_is_a_row(rows):
    assert Counter(row["groups"]["hops"] for row in rows("musique")) == {"2": 652, "3": 711, "4": 404}


@BOTH
@pytest.mark.parametrize("split", ["dev", "test"])
def test_half_of_each_hop_count_is_wrong(rows, name, split):
    counts = Counter((row["groups"]["hops"], row["label"]) for row in rows(name, split))
    assert all(0 <= counts[hops, "correct"] - counts[hops, "incorrect"] <= 1 for hops in "234")


@BOTH
def test_a_wrong_answer_is_no_alias_of_the_right_one(rows, name):
    for row in rows(name):
        related = any(occurs(row["answer"], right) or occurs(right, row["answer"]) for right in row["right_answers"])
        assert related == (row["label"] == "correct")


def test_wrong_answers_are_outside_or_inside_the_context(rows):
    assert not any(in_context(row) for row in rows("musique") if row["label"] == "incorrect")
    assert all(in_context(row) for row in rows("musique-hard") if row["label"] == "incorrect")


@pytest.mark.parametrize(("name", "accuracy"), [("musique", 1), ("musique-hard", 0.5)])
def test_string_matching_solves_only_the_easy_set(rows, name, accuracy):
    assert mean(in_context(row) == (row["label"] == "correct") for row in rows(name)) == pytest.approx(
        accuracy, abs=0.02
    )


@BOTH
def test_padding_and_capitals_do_not_tell_the_label(rows, name):
    assert all(row["answer"] == row["answer"].strip() and not row["answer"][0].islower() for row in rows(name))
    assert mean(row["answer"].endswith(".") == (row["label"] == "correct") for row in rows(name)) == pytest.approx(
        0.5, abs=0.02
    )


def test_the_retrieval_pool_holds_each_paragraph_once(data):
    passages, questions = musique_retrieval.load(data)
    sources = {passage.source for passage in passages}
    assert len(sources) == len({passage.text for passage in passages}) == len(passages) == 3141
    assert Counter(question_id[0] for question_id, _, _ in questions) == {"2": 145, "3": 32, "4": 23}
    assert all(len(gold) == int(question_id[0]) and gold <= sources for question_id, _, gold in questions)
