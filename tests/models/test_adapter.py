import asyncio
from typing import Literal

import dspy
import pytest
from dspy.adapters.base import prompt_to_openai_messages
from dspy.utils.exceptions import AdapterParseError
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.lm import ChatModel, open_engine
from veridic.models.prompts.adapter import CompactAdapter
from veridic.models.prompts.labels import read_label
from veridic.models.prompts.markup import escape, unescape, without_markers
from veridic.settings import Settings
from veridic.signatures.answer import AnswerDirectly
from veridic.signatures.sqv import Certainty, FullStep, QuestionAndVerify
from veridic.signatures.stance import AskVerification, CrossCheck, LabelDirectly
from veridic.signatures.verify import MODULES, Decompose, JudgeDirectly, PlanCheck, ReasonThenJudge, SelectModule

adapter = CompactAdapter()

MARKUP = ["<answer>", "</answer>", "</think>", "<think>", "<sub-question>", "</ Context >", "<|im_end|>", "[INST]"]
PIECES = st.sampled_from([*MARKUP, "<", ">", "\n", " ", "1. ", "answer:", "[[ ## answer ## ]]", "é", "x"])
HOSTILE = st.lists(PIECES | st.text(st.characters(exclude_categories=["C"], exclude_characters="&")), max_size=8)
CONTENT = HOSTILE.map(lambda pieces: f"a{''.join(pieces)}z")
DEFUSED = CONTENT.map(without_markers)  # DSPy's marker is the one thing that never comes back as it was.


def prompt(signature, demos=(), **inputs):
    return prompt_to_openai_messages(adapter.format(signature, list(demos), inputs))


@pytest.mark.parametrize(
    "reply",
    [
        "favor",
        "Favor.",
        "**FAVOR**",
        ' "favor"\n',
        "<stance>Favor</stance>",
        "<STANCE> **favor** ",
        "Stance: favor",
        "In favor",
        "<stance>In favour.</stance>",
        "**Favor:** the author wants to keep it",
        "favor - the author wants to keep it",
        "**Stance:** Favor",
        "<think>Against? Neutral? No.</think>\n\nfavor",
        "It may be against.</think>favor",
        "Favor. The author wants to keep it.",
        "<stance>favor</stance><stance>Favor.</stance>",
    ],
)
def test_a_label_is_read_in_any_dress(reply):
    assert adapter.parse(LabelDirectly, reply) == {"stance": "favor"}


@pytest.mark.parametrize(
    "reply",
    [
        "not correct",
        "correct or incorrect",
        "Correct. Incorrect.",
        "correct\nincorrect",
        "Correct? Hardly.",
        "Correct. Well, it is not really correct.",
        "Correct. No, the year is wrong.",
        "partially correct",
        "Correct: false",
        "Correct: no, the year is wrong",
        "The answer seems fine to me.",
        "<verdict>correct</verdict><verdict>incorrect</verdict>",
        "<verdict>correct or incorrect</verdict>",
        "<think>It is correct",
        "<think>correct</think>",
        "correctness",
        "...",
    ],
)
def test_a_label_is_never_guessed(reply):
    with pytest.raises(AdapterParseError) as caught:
        adapter.parse(JudgeDirectly, reply)
    assert caught.value.lm_response == reply


def test_an_option_used_as_a_plain_word_is_no_second_verdict():
    assert adapter.parse(JudgeDirectly, "Incorrect. The correct year is 1931.") == {"verdict": "incorrect"}


def test_options_that_differ_only_in_sign_or_case_stay_apart():
    options = {option: option for option in ("4", "-4", "Co", "CO")}
    assert [read_label(text, options) for text in ("-4.", "**4**", "CO", "co")] == [
        "-4",
        "4",
        "CO",
        None,
    ]


@given(st.sampled_from(["favor", "against", "neutral"]), st.text(" *_`\n", max_size=3), st.sampled_from(["", ".", "!"]))
def test_dress_never_changes_a_label(label, dress, end):
    for spelling in (label, label.upper(), label.title()):
        assert adapter.parse(LabelDirectly, f"{dress}{spelling}{dress}{end}") == {"stance": label}


@given(HOSTILE.map("".join), st.sampled_from([QuestionAndVerify, ReasonThenJudge, LabelDirectly, Decompose]))
def test_any_reply_is_read_or_refused_cleanly(reply, signature):
    try:
        fields = adapter.parse(signature, reply)
    except AdapterParseError as error:
        assert error.lm_response == reply
    else:
        assert list(signature.output_fields)[-1] in fields


@given(st.lists(st.lists(DEFUSED, min_size=6, max_size=6), min_size=1, max_size=3), DEFUSED)
def test_what_is_written_is_read_back_whatever_it_holds(steps, answer):
    think = [
        FullStep(
            sub_question=q, sub_answer=a, certainty=Certainty(counterfactual=c, second_look=s, evidence=e, conclusion=n)
        )
        for q, a, c, s, e, n in steps
    ]
    fields = {"think": think, "answer": answer}
    assert (
        adapter.parse(QuestionAndVerify, adapter.format_assistant_message_content(QuestionAndVerify, fields)) == fields
    )


@given(CONTENT)
def test_a_document_cannot_close_its_tag_or_end_the_turn(text):
    (message,) = prompt(AnswerDirectly, context=[text], question="Who?")
    content = message["content"]
    assert (content.lower().count("context >"), content.count("</context>")) == (text.count("</ Context >"), 1)
    assert (content.count("<answer>"), content.count("</answer>")) == (1, 1)
    assert not any(token in content for token in ("<|im_end|>", "[INST]", "</ Context >", "<think>"))
    assert unescape(escape(text, ["answer"]), ["answer"]) == without_markers(text)


def test_ordinary_angle_brackets_and_entities_are_left_alone():
    text = "if a < b and <div> &lt; [1] x"
    assert escape(text, ["answer"]) == unescape(text, ["answer"]) == text


def test_the_papers_numbered_certainty_is_read():
    reply = """<think><sub-question>Who?</sub-question><sub-answer>Ines</sub-answer>
    <certainty>1. Was it Tomas?\n2. I reread it.\n3. It names Ines.\n4. It was Ines.</certainty></think>
    <answer>Ines</answer>"""
    (step,) = adapter.parse(QuestionAndVerify, reply)["think"]
    assert list(step.certainty.model_dump().values()) == [
        "Was it Tomas?",
        "I reread it.",
        "It names Ines.",
        "It was Ines.",
    ]


@pytest.mark.parametrize(
    "reply", ["<answer>Ines</answer>", "<think>Hm, <answer>Tomas</answer>?</think>\nInes", "Answer: Ines"]
)
def test_an_answer_without_its_trace_is_still_an_answer(reply):
    assert adapter.parse(QuestionAndVerify, reply) == {"answer": "Ines"}


def test_a_models_own_think_block_is_not_the_trace():
    reply = "<think>Let me see.</think><think><sub-question>Who?</sub-question></think><answer>Ines</answer>"
    assert [step.sub_question for step in adapter.parse(QuestionAndVerify, reply)["think"]] == ["Who?"]


@pytest.mark.parametrize(
    "reply",
    [
        "I'm sorry, I can't help with that.",
        "Well, that is an interesting question, and there are many ways in which to look at it.",
        "<answer>...</answer>",
        "<answer>Ines</answer><answer>Tomas</answer>",
    ],
)
def test_prose_a_refusal_or_a_placeholder_is_not_an_answer(reply):
    with pytest.raises(AdapterParseError):
        adapter.parse(AnswerDirectly, reply)


@pytest.mark.parametrize("module", MODULES)
def test_a_module_may_come_with_its_description(module):
    assert adapter.parse(SelectModule, f"{module}: {MODULES[module]}.") == {"module": module}


def test_prose_before_the_tag_is_the_reasoning():
    found = adapter.parse(ReasonThenJudge, "It says so.\n<verdict>correct</verdict>")
    assert found == {"reasoning": "It says so.", "verdict": "correct"}


@pytest.mark.parametrize("form", ["<plan>\n{}\n</plan>", "My plan is this.\n{}"])
def test_a_plan_may_be_a_numbered_list(form):
    plan = adapter.parse(PlanCheck, form.format("1. Who built it? Ines.\n2) When?\n   - In 1931.\n3. Compare them."))
    assert [(each.sub_question, each.sub_answer) for each in plan["plan"]] == [
        ("Who built it?", "Ines."),
        ("When?", "In 1931."),
        ("Compare them.", "Compare them."),
    ]
    assert adapter.parse(Decompose, "1. Who?\n2. When?") == {"sub_questions": ["Who?", "When?"]}


def test_fields_may_come_as_headed_lines():
    reply = "**Reasoning:** It says so.\nTwice.\n\nVerdict: Correct."
    assert adapter.parse(ReasonThenJudge, reply) == {"reasoning": "It says so.\nTwice.", "verdict": "correct"}


def test_stages_share_their_prompt_to_the_end_of_the_long_input():
    shown = {"text": "word " * 200, "target": "tax", "first_reading": {"stance": "favor", "reasons": "Because."}}
    (first,), (second,) = prompt(AskVerification, **shown, point_to_test="x"), prompt(CrossCheck, **shown, question="y")
    start = first["content"].partition("</first-reading>")[0]
    assert shown["text"] in start
    assert second["content"].startswith(start)


def test_boilerplate_is_a_few_words():
    signature = dspy.Signature({"a": (str, dspy.InputField()), "b": (Literal["x", "y"], dspy.OutputField())}, "Pick.")
    assert prompt(signature, a="text") == [
        {"role": "user", "content": "<a>text</a>\n\nPick.\nReply with one word: x or y."}
    ]


def test_demos_become_turns_and_training_data_is_the_same_prompt():
    demo, inputs = {"text": "Yes!", "target": "tax", "stance": "favor"}, {"text": "No!", "target": "tax"}
    messages = prompt(LabelDirectly, [demo], **inputs)
    assert [message["role"] for message in messages] == ["user", "assistant", "user"]
    assert messages[1]["content"] == "Good"
    data = adapter.format_finetune_data(LabelDirectly, [demo], inputs, {"stance": "against"})
    assert data["messages"] == [*messages, {"role": "assistant", "content": "Bad"}]


def test_other_peoples_signatures_round_trip():
    signature = dspy.Signature("q -> n: int, ok: bool, names: list[str], table: dict[str, float]")
    fields = {"n": 3, "ok": True, "names": ["a", "b"], "table": {"x": 0.5}}
    assert adapter.parse(signature, adapter.format_assistant_message_content(signature, fields)) == fields


def test_an_awaited_stage_sends_and_gets_what_a_called_one_does(server):
    lm, stage = ChatModel(open_engine(Settings(**server.options, cache=False))), dspy.Predict(LabelDirectly)
    with dspy.context(lm=lm, adapter=adapter):
        called, awaited = stage(text="Yes!", target="it"), asyncio.run(stage.acall(text="Yes!", target="it"))
    assert awaited.toDict() == called.toDict() and awaited.stance == "favor"
    assert len(server.requests) == 2 and server.requests[0] == server.requests[1]
