"""Grammars for servers. Another reader of GBNF, llguidance, says what they accept."""

import llguidance
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veridic
from veridic.jobs import JOBS
from veridic.models.prompts.form import Slot, form_of
from veridic.models.prompts.grammar import grammar_of
from veridic.models.prompts.parsing import read_reply
from veridic.signatures.stance import Revise
from veridic.signatures.verify import PlanCheck

from support import ROWS
from support.server import completion, failure, fill

BYTES = llguidance.LLTokenizer("byte")
PLAN = form_of(PlanCheck.output_fields)
ITEM = "<sub-question>Who?</sub-question>\n<sub-answer>{}</sub-answer>\n"


def accepts(form, reply):
    matcher = llguidance.LLMatcher(BYTES, llguidance.grammar_from("gbnf", grammar_of(form)), log_level=0)
    assert not matcher.is_error(), matcher.get_error()
    return matcher.consume_tokens(list(reply.encode())) and matcher.is_accepting()


@pytest.mark.parametrize(
    ("items", "fits"),
    [
        (ITEM.format("Inès, at < 5 m"), True),
        (ITEM.format("Ines") * 5, True),
        (ITEM.format("Ines") * 6, False),
        ("", False),
        (ITEM.format("..."), False),
        (ITEM.format("<b>Ines"), False),
        (ITEM.format("word " * 400), False),
    ],
)
def test_a_grammar_takes_the_form_within_its_bounds_and_nothing_else(items, fits):
    assert accepts(PLAN, f"<plan>\n{items}</plan>\n") == fits
    assert not fits or read_reply(f"<plan>\n{items}</plan>\n", PLAN)["plan"]


@given(st.text(st.sampled_from('ab"\\\n\t|()é#'), min_size=1, max_size=8))
def test_a_users_option_stays_text(option):
    form = [Slot(name="answer", kind="label", options=[option, "other"])]
    assert accepts(form, option) and accepts(form, "Other") and not accepts(form, f"{option}!")


@given(
    st.lists(st.sampled_from(["< stance>", "< /reasons>", "< reasons>", "against", "stance:", "\n", "<5"]), max_size=5)
)
def test_what_a_grammar_takes_is_read_as_it_was_written(pieces):
    form, text = form_of(Revise.output_fields), f"So {''.join(pieces)}."
    reply = f"<reasons>{text}</reasons>\n<stance>favor</stance>\n"
    assert accepts(form, reply) and read_reply(reply, form) == {"reasons": text, "stance": "favor"}


def test_every_stage_has_a_sound_grammar():
    programs = [method.build() for job in JOBS.values() for method in job.methods.values()]
    for stage in {stage.signature for program in programs for stage in program.predictors()}:
        assert not accepts(form_of(stage.output_fields), "")


@pytest.mark.parametrize(("owner", "field"), [("vllm", "structured_outputs"), ("llamacpp", "grammar"), ("acme", None)])
def test_only_a_server_that_is_known_to_take_a_grammar_gets_one(server, owner, field):
    server.owner = owner
    for constrained in (True, False):
        assert veridic.verify(**ROWS["verify"], **server.options, constrained=constrained).verdict == "correct"
    held, free = server.requests
    assert held.keys() - free.keys() == {field} - {None}
    assert not field or (held[field]["grammar"] if owner == "vllm" else held[field]).startswith('root ::= ("Yes"')


@pytest.mark.parametrize(
    "refusal", [failure(400, "Invalid grammar specification."), completion("", reasoning="correct")]
)
def test_a_grammar_that_does_not_work_is_dropped_with_a_warning(server, refusal):
    server.owner, server.script = "vllm", lambda body: refusal if "structured_outputs" in body else fill(body)
    checker = veridic.load("verify", **server.options)
    results = [checker(**{**ROWS["verify"], "answer": answer}) for answer in ("Ines", "Calloway")]
    assert [(each.verdict, "may leave their form" in each.warnings[0]) for each in results] == [("correct", True)] * 2
    assert len(server.requests) == 3


def test_a_field_that_the_grammar_ends_gets_a_warning(server):
    server.owner, server.script = "llamacpp", lambda body: fill(body, answer="a" * 1000)
    assert "ended at its bound" in veridic.answer(**ROWS["answer"], **server.options).warnings[0]


def test_vllm_is_kept_full_unless_told_otherwise(server):
    server.owner = "vllm"
    engines = [veridic.load("verify", **server.options, **more)._runner.engine for more in ({}, {"concurrency": 3})]
    assert [engine.concurrency for engine in engines] == [256, 3]


def test_a_long_quote_fits_its_field_at_the_usual_limit(server):
    server.owner, quote = "llamacpp", "word " * 99
    server.script = lambda body: fill(body, evidence=quote)
    result, (body,) = veridic.answer(**ROWS["answer"], **server.options, method="sqv"), server.requests
    assert not any("bound" in each for each in result.warnings) and "[^<\\n]{0,511}" in body["grammar"]


def test_lists_shrink_to_max_tokens(server):
    server.owner = "llamacpp"
    for most in (4000, 200):
        veridic.answer(**ROWS["answer"], **server.options, method="sqv", max_tokens=most)
    assert ["{1,4}" in body["grammar"] for body in server.requests] == [True, False]
