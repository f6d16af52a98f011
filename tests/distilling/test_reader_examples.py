"""What the reader is taught is what the records and the rows say."""

import json
import re
from random import Random

from hypothesis import given
from hypothesis import strategies as st

from veridic.train.reader import claims, garbling, listings, questions, records
from veridic.train.reader.examples import Answer, question_example
from veridic.train.reader.sources import written

RECORD = """P: The ferry seats 412. It leaves at dawn.
Q: How many seats?
R: Gladly! It has [[412||421]] seats[[+, all heated]].<<ferry seats 412>>
C: How many seats? => 412 ## A newer sign says ((380)).
L: What is known? => 412 | at dawn
"""


def faulty_words(example):
    return [example.query.text[fault.start : fault.end] for marks in example.marks for fault in marks.faults]


@given(st.integers(0, 10**6))
def test_a_reply_is_marked_at_the_faults_that_it_was_given(seed):
    (example,) = records.reply(next(records.items_in(RECORD)), Random(seed))
    wanted = [each for each in ("421", "all heated") if each in example.query.text]
    greeting, claim = example.marks
    assert faulty_words(example) == wanted and claim.is_faulty == bool(wanted)
    assert example.verdicts == ["contradicted" if "421" in wanted else "unsupported" if wanted else "supported"]
    assert (greeting.is_filler, greeting.is_faulty, claim.is_filler) == (True, False, False)
    assert [example.query.context[slice(*each)] for each in claim.evidence] == ["The ferry seats 412."]


@given(st.integers(0, 10**6))
def test_rivals_and_the_parts_of_a_list_are_all_marked(seed):
    made = [next(records.question(item, Random(seed))) for item in list(records.items_in(RECORD))[1:]]
    found = [(each.verdicts, [each.query.context[slice(*own)] for own in each.answers]) for each in made]
    first = (["conflict"], ["412", "380"]) if "380" in made[0].query.context else (["answered"], ["412"])
    assert found == [first, (["answered"], ["412", "at dawn"])]


@given(st.integers(0, 10**6))
def test_a_varied_question_has_the_verdict_that_its_passages_give(seed):
    rows = [
        {
            "question": f"When did the mill of {town} open?",
            "context": f"It rains. In {year}, {town} got a mill.",
            "answers": [year],
        }
        for town, year in {"Orvell": "1811", "Quenby": "1850", "Tarby": "1902"}.items()
    ]
    for example in filter(None, questions.Questions(rows, local=True).asked(rows[0], Random(seed))):
        query, town = example.query, re.search(r"(?i)mill of (\w+)", example.query.text)[1]
        years = set(re.findall(rf"(?i)(\d+), {town} got", query.context)) if town.title() == "Orvell" else set()
        assert example.verdicts == [("unanswerable", "answered", "conflict")[len(years)]]
        assert {query.context[slice(*each)] for each in example.answers} == years
        options = zip(query.claims[1:], example.marks[1:], strict=True)
        assert all(marks.is_faulty == (query.text[slice(*claim)] not in years) for claim, marks in options)


def test_a_listing_is_faulty_just_where_it_offers_what_is_not_true():
    seen = set()
    for example in (each for seed in range(300) for each in listings.listing(0, Random(seed), ["a", "b", "c"])):
        flags = {re.sub(r"[\W_]", "", k).lower(): v for k, v in json.loads(example.query.context)["features"].items()}
        for claim, marks in zip(example.query.claims, example.marks, strict=True):
            if (text := example.query.text[slice(*claim)]).startswith("It offers"):
                offered = [flags.get(each.replace(" ", ""), "other") for each in re.split(r", | and ", text[10:-1])]
                seen |= {(all(offered), marks.is_faulty)} if "other" not in offered else set()
    assert seen == {(True, False), (False, True)}


def test_an_answer_is_marked_where_it_answers_and_must_be_there():
    passages = ["Ines sold tickets.", "The ferry was built by Ines."]
    example = question_example(passages, "Who built the ferry?", "answered", [Answer("Ines")])
    assert example.answers[0][0] == example.query.context.rindex("Ines")
    assert question_example(passages, "Who built the ferry?", "answered", [Answer("Tomas")]) is None


def test_replies_that_share_a_reading_keep_their_own_marks():
    shared = {"context": "It seats 412.", "question": "How many?"}
    rows = [
        shared | {"claim": "It is red.", "label": 0},
        shared | {"claim": "It seats 412.", "label": 1},
        shared | {"claim": "It seats 421.", "label": 0, "spans": [[9, 12]]},
    ]
    (example,) = claims.in_one_reply(rows, Random(0))
    assert [each.is_faulty for each in example.marks] == [True, False, True] and faulty_words(example) == ["421"]


def test_a_summary_is_marked_faulty_just_where_it_leaves_its_story():
    story = [
        "The council of Varnholm has approved a new footbridge over the river after a long debate.",
        "Engineers from Calloway Works will start with the northern pier in the spring of 2031.",
        "Shopkeepers have not been told about the closing of the quay for 14 weeks.",
    ]
    marked = [
        (marks.is_faulty, example.query.text[slice(*claim)].lower() not in " ".join(story).lower())
        for seed in range(40)
        for example in garbling.summary(" ".join(story), Random(seed))
        for marks, claim in zip(example.marks, example.query.claims, strict=True)
    ]
    assert set(marked) == {(True, True), (False, False)}


def test_the_written_records_give_examples_without_their_marks():
    for source in (source for own in written().values() for source in own):
        made = [each for row in source.rows[:40] for each in source.examples(row, Random(0)) if each]
        assert len(made) >= 36, source.name
        assert not any(re.search(r"\[\[|<<|\|\|", each.query.text) for each in made), source.name
