"""What a user's rows teach the reader."""

import pytest

from veridic.jobs import JOBS
from veridic.settings import Settings
from veridic.train.distill import reader_students
from veridic.train.distill.checks import student_of
from veridic.train.distill.recipe import Recipe
from veridic.train.distill.teachers import gold_traces

PASSAGES = ["The bus stops in Orvell. It has no toilet.", "It also stops in Quenby."]


@pytest.fixture
def taught(small_reader, tmp_path):
    def examples(job, **row):
        small_reader(job)
        student = student_of(Recipe(job, "", tmp_path / "out", Settings()), JOBS[job])[0]
        calls = student.examples(gold_traces([{"id": 1, **row}])[0], JOBS[job].inputs.read(row))
        return [reader_students._example(call) for call in student.with_records(calls * row.get("times", 1), 0)]

    return examples


@pytest.mark.parametrize(
    ("marks", "words"),
    [
        ({"spans": [[12, 17]]}, ["Tarby"]),
        ({"spans": "[[12, 17]]"}, ["Tarby"]),
        ({"faulty_words": "Tarby"}, ["Tarby"]),
        ({"faulty_words": '["Tarby", "noon"]'}, ["Tarby", "noon"]),
        ({"faulty_words": "Harnock"}, []),
        ({}, []),
    ],
)
def test_the_faulty_words_are_learned_where_a_row_has_them(taught, marks, words):
    (example,) = taught("verify", answer="It stops in Tarby at noon.", context=PASSAGES, label="incorrect", **marks)
    (claim,) = example.marks
    assert claim.is_faulty and [example.query.text[each.start : each.end] for each in claim.faults] == words


@pytest.mark.parametrize(
    ("gold", "phrases"),
    [
        ({"label": "answered", "reference": "Quenby"}, ["Quenby"]),
        ({"label": "answered", "reference": "Orvell and Quenby."}, ["Orvell", "Quenby"]),
        ({"label": "answered", "reference": "No."}, ["no"]),
        ({"label": "answered", "reference": "two towns"}, None),
        ({"label": "conflict", "rivals": ["Orvell", "Quenby"]}, ["Orvell", "Quenby"]),
        ({"label": "conflict"}, None),
        ({"label": "unanswerable"}, []),
    ],
)
def test_an_answer_is_learned_as_phrases_or_else_as_a_verdict(taught, gold, phrases):
    (example,) = taught("answer", question="Where does it stop?", context=PASSAGES, **gold)
    assert example.verdicts == [gold["label"]]
    assert (example.answers and [example.query.context[slice(*each)] for each in example.answers]) == phrases


def test_options_are_learned_as_claims(taught):
    row = {"question": "Where?", "context": PASSAGES, "choices": ["Tarby", "Orvell"], "reference": "Orvell"}
    (example,) = taught("answer", label="answered", **row)
    assert [each.is_faulty for each in example.marks] == [None, True, False]


def test_a_quarter_as_many_shipped_records_of_the_same_job_are_mixed_in(taught):
    examples = taught("stance", text="Trams win.", target="Trams are good", label="favor", times=8)
    assert [each.query.text.endswith(": Trams are good") for each in examples] == [True] * 8 + [False] * 2
    assert {verdict for each in examples for verdict in each.verdicts} <= set(JOBS["stance"].verdicts)
