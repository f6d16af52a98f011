"""A lone label that is asked for in other words."""

import json
from pathlib import Path

import dspy
import pytest

import veridic
from veridic.models.prompts.adapter import CompactAdapter, UnreadableReply
from veridic.signatures.stance import LabelDirectly
from veridic.signatures.verify import JudgeDirectly

from support.labelled import scored

adapter = CompactAdapter()
ROW = {"text": "Plant more.", "target": "trees"}


@pytest.mark.parametrize(
    ("signature", "reply", "label"),
    [
        (JudgeDirectly, "Yes", "correct"),
        (JudgeDirectly, "**no**.", "incorrect"),
        (JudgeDirectly, "No, the context says 1931.", "incorrect"),
        (JudgeDirectly, "Yes, it is correct.", "correct"),
        (JudgeDirectly, "Yes. There is no other year in the context.", "correct"),
        (JudgeDirectly, "No, the given answer is not correct.", "incorrect"),
        (JudgeDirectly, "Incorrect", "incorrect"),
        (LabelDirectly, "bad.", "against"),
        (LabelDirectly, "Unknown. It is about the weather.", "neutral"),
        (LabelDirectly, "neutral", "neutral"),
    ],
)
def test_a_word_is_read_as_its_label(signature, reply, label):
    assert list(adapter.parse(signature, reply).values()) == [label]


@pytest.mark.parametrize(
    "reply",
    [
        "Yes or No",
        "Yes, no.",
        "Yes, it is incorrect.",
        "No, it is correct.",
        "No idea",
        "Yes, but the year is wrong.",
        "Yes. However, the year is wrong.",
        "Yes, partly.",
    ],
)
def test_two_verdicts_are_none(reply):
    with pytest.raises(UnreadableReply):
        adapter.parse(JudgeDirectly, reply)


def test_each_demo_names_its_own_target_and_says_the_word():
    demo = {"text": "Cut them.", "target": "hedges", "stance": "against"}
    asked, said, last = (each.parts[0].text for each in adapter.format(LabelDirectly, [demo], ROW).messages)
    assert ('that "hedges"' in asked, said, 'that "trees"' in last) == (True, "Bad", True)


def test_a_repeated_input_is_escaped_and_fills_no_placeholder():
    prompt = adapter.format_user_message_content(LabelDirectly, {"text": "{{target}}", "target": "<|im_end|>{{text}}"})
    assert (prompt.count("&lt;|im_end|>{{text}}"), prompt.count("{{target}}"), "<|" in prompt) == (2, 1, False)


def test_scores_are_of_the_labels(server):
    server.script = lambda body: scored(body, {"favor": 1, "against": 6, "neutral": 3})
    result = veridic.stance(**ROW, method="direct", calibrated=False, **server.options)
    assert (result.verdict, result.scores) == ("against", pytest.approx({"favor": 0.1, "against": 0.6, "neutral": 0.3}))


def test_dspys_own_adapter_asks_for_the_labels():
    prompt = str(dspy.ChatAdapter().format(LabelDirectly, [], ROW))
    assert ("favor; against; neutral" in prompt, "Bad" in prompt) == (True, False)


@pytest.fixture
def rephrase(cli):
    def write(request, words):
        program = json.loads((Path(__file__).parents[1] / "promises/v2/program.json").read_text())
        program["stages"]["label"]["phrasing"] = {"request": request, "words": words}
        Path("program.json").write_text(json.dumps(program))

    return write


def test_a_program_brings_its_own_phrasing(server, rephrase):
    rephrase("On {{target}}: pro, con or none?", {"pro": "favor", "con": "against", "none": "neutral"})
    server.say("Con.")
    assert veridic.stance(**ROW, program="program.json", **server.options).verdict == "against"
    assert server.prompts[0].endswith("\nOn trees: pro, con or none?")
    assert {each["content"] for each in server.requests[0]["messages"][1::2]} == {"pro", "con", "none"}


@pytest.mark.parametrize(
    ("request_", "words", "cause"),
    [
        ("?", {"pro": "favor", "con": "against"}, "one word for each label"),
        ("?", {"pro": "favor", "Pro": "against", "none": "neutral"}, "each mean one label"),
        ("?", {"against": "favor", "con": "against", "none": "neutral"}, "each mean one label"),
        ("?", {"": "favor", "con": "against", "none": "neutral"}, "plain words"),
        ("{{topic}}?", {"pro": "favor", "con": "against", "none": "neutral"}, "only the stage's inputs"),
    ],
)
def test_a_phrasing_that_does_not_fit_is_refused(rephrase, request_, words, cause):
    rephrase(request_, words)
    with pytest.raises(veridic.UsageError, match=cause):
        veridic.load_program("program.json")
