"""The logic of `grounded` for `answer`, on a scripted chat model."""

import threading
import time

import pytest

import veridic
from veridic.programs.answer.candidates import differ_in_a_detail, is_rewording
from veridic.programs.calls import MOST_AT_ONCE, fan_out
from veridic.programs.questions import wants_yes_or_no

from support.readers import field, reading_names
from support.server import failure, fill, prompt_of

RAIN = "It rained again today. "


@pytest.fixture
def answer(server):
    server.script = reading_names
    return lambda context, **more: veridic.answer(
        question="Who built it?", context=context, method="grounded", **server.options, **more
    )


def quoted(result, context):
    return [context[each.passage][each.start : each.end] for each in result.evidence]


@pytest.mark.parametrize(
    ("context", "verdict", "found", "quotes"),
    [
        (["It rained.", RAIN * 300 + "Ines built it."], "answered", "Ines", ["Ines built it."]),
        (["It rained.", "It is old."], "unanswerable", [], []),
        (["Ines built it.", "It is by Tomas."], "conflict", ["Ines", "Tomas"], ["Ines built it.", "It is by Tomas."]),
        (["Ines built it. It is by Tomas."], "conflict", ["Ines", "Tomas"], ["Ines built it.", "It is by Tomas."]),
        (["Tomas built it.", "It is by Tom."], "answered", "Tomas", ["Tomas built it."]),
        (["Ines and Tomas built it."], "answered", "Ines", ["Ines and Tomas built it."]),
    ],
)
def test_the_answers_that_stand_are_counted(answer, context, verdict, found, quotes):
    result = answer(context)
    assert (result.verdict, result.answer or result.candidates, quoted(result, context)) == (verdict, found, quotes)
    assert result.confidence is None


def test_an_answer_from_the_readers_own_knowledge_is_not_given(server, answer):
    server.script = lambda body: fill(body, phrase="Ines") if "<phrase>" in prompt_of(body) else reading_names(body)
    assert answer(["It is old."]).verdict == "unanswerable"


@pytest.mark.parametrize(
    ("context", "verdict", "found"),
    [
        (["It rained.", "Tomas built it."], "answered", "Tomas"),
        (["Tomas built it.", "Ines built it."], "conflict", ["Tomas", "Ines"]),
    ],
)
def test_choices(answer, context, verdict, found):
    result = answer(context, choices=["Ines", "Tomas"])
    assert (result.verdict, result.answer or result.candidates) == (verdict, found)


def test_a_higher_threshold_abstains_sooner(answer):
    score = answer(["Ines built it."]).scores["answered"]
    verdicts = [answer(["Ines built it."], threshold=bar).verdict for bar in (score / 2, (1 + score) / 2)]
    assert verdicts == ["answered", "unanswerable"]


def test_history_goes_with_the_question_and_is_no_evidence(server, answer):
    assert answer(["It is old."], history=["Ines built the mill."]).verdict == "unanswerable"
    assert "the mill" in field(server.requests[0], "question")


def test_a_chat_reader_that_abstains_can_be_calibrated(server, compile_, answer):
    kinds = {"answered": ["Ines built it."], "unanswerable": ["It is old."], "conflict": ["By Ines.", "By Tomas."]}
    rows = [{"question": f"Who built {n}?", "context": kinds[kind], "label": kind} for kind in kinds for n in range(10)]
    server.script = reading_names
    compile_("answer", "--method", "grounded", "--optimizer", "calibrate", rows=rows)
    for verdict, context in kinds.items():
        result = answer(context, program="program.json")
        assert (result.verdict, result.confidence > 0.6) == (verdict, True)


def test_many_windows_do_not_each_hold_a_thread():
    before = threading.active_count()
    counts = fan_out(lambda _: time.sleep(0.05) or threading.active_count(), range(5 * MOST_AT_ONCE))
    assert len(counts) == 5 * MOST_AT_ONCE and max(counts) - before < 2 * MOST_AT_ONCE


def test_one_window_that_fails_makes_an_error_row(server, answer):
    server.script = lambda body: failure(400, "boom") if "rained" in prompt_of(body) else reading_names(body)
    with pytest.raises(veridic.RowError, match="boom"):
        answer(["Ines built it.", "It rained."])


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        ("Ines Calloway", "Calloway", True),
        ("six", "6", True),
        ("412", "412 million", False),
        ("41", "412", False),
        ("refundable", "not refundable", False),
        ("refundable", "non-refundable", False),
        ("refundable", "it isn't fully refundable", False),
        ("a permit", "without a permit", False),
        ("Calloway", "Calloway, not Reed", True),
        ("Friday", "no later than Friday", True),
    ],
)
def test_rewordings(first, second, same):
    assert is_rewording(first, second, "?") == is_rewording(second, first, "?") == same


@pytest.mark.parametrize(
    ("first", "second", "differ"),
    [
        ("412 seats", "421 seats", True),
        ("Kublai Khan", "Möngke Khan", True),
        ("I. Calloway", "Ines Calloway", False),
        ("Holland", "Netherlands", False),
        ("2 km", "2000 metres", False),
    ],
)
def test_code_tells_apart_only_what_differs_in_one_name_or_number(first, second, differ):
    assert differ_in_a_detail(first, second) == differ_in_a_detail(second, first) == differ


@pytest.mark.parametrize(
    ("question", "wants"),
    [
        ("Is it open?", True),
        ("does the plan include support", True),
        ("I bought it in May. Can I return it?", True),
        ("Can't dogs come in?", True),
        ("Is it open or not?", True),
        ("Do you know whether it is open?", True),
        ("Is it red or blue?", False),
        ("Can you tell me who built it?", False),
        ("Island ferries leave when?", False),
        ("Who built it?", False),
    ],
)
def test_which_questions_want_a_yes_or_no(question, wants):
    assert wants_yes_or_no(question) == wants


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        ("The Lyric is old. It is by Tomas.", "answered"),
        ("The Orin is in Leeds. It is by Tomas.", "conflict"),
        ("It is by Tomas.", "conflict"),
    ],
)
@pytest.mark.parametrize("asked", [{"question": "Who built the Orin?"}, {"history": ["Where is the Orin?", "Here."]}])
def test_a_passage_on_something_else_gives_no_rival(server, other, verdict, asked):
    server.script = reading_names
    row = {"question": "Who built it?", "context": ["Ines built the Orin.", other], **asked}
    assert veridic.answer(**row, method="grounded", **server.options).verdict == verdict
