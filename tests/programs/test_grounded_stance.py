"""The logic of `stance`'s `grounded`, with a scripted chat model as its reader."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import pytest

import veridic
from veridic.train.compile.plan import plan_compile

from support.labelled import labelled
from support.readers import field
from support.server import prompt_of


def reader(body):
    prompt = prompt_of(body)
    if "<evidence>" in prompt:
        return "correct" if "Scrap" in field(body, "evidence") else "incorrect"
    if "any of the text" in prompt:
        return "yes" if "tram" in field(body, "text") else "no"
    return "against" if "Scrap" in field(body, "text") else "neutral"


@pytest.fixture
def grounded(server):
    server.script = reader
    return {"method": "grounded", **server.options}


def test_without_log_probabilities_the_scores_are_five_separate_votes(server, grounded):
    votes = iter(["against"] * 3)
    server.script = lambda body: next(votes, "neutral") if "any of the text" not in prompt_of(body) else "yes"
    row = {"text": "Scrap it.", "target": "the tram", **grounded}
    assert veridic.stance(**row).scores["against"] == pytest.approx(0.6, abs=0.02)
    assert [veridic.stance(**row, threshold=bar).verdict for bar in (0.55, 0.65)] == ["against", "neutral"]


def test_a_side_taken_at_the_end_of_a_long_text_is_found_and_quoted(grounded):
    text = "It rained again today. " * 200 + "Scrap the tram."
    result = veridic.stance(text=text, target="the tram", **grounded)
    (quote,) = result.evidence
    assert (result.verdict, text[quote.start : quote.end]) == ("against", "Scrap the tram.")


@pytest.mark.parametrize(("text", "reason"), [("The tram runs hourly.", "no_position"), ("It rained.", "off_topic")])
def test_neutral_has_its_reason(grounded, text, reason):
    result = veridic.stance(text=text, target="the tram", **grounded)
    assert (result.verdict, result.reason, result.evidence) == ("neutral", reason, [])


def test_a_codebook_explains_the_target_with_the_names_that_the_text_uses(server, grounded, tmp_path):
    book = tmp_path / "book.yaml"
    book.write_text("Line 4:\n  definition: the planned tram.\n  aliases: [the red line, No]\n")
    result = veridic.stance(text="Scrap the Red Line.", target="line 4", codebook=book, **grounded)
    assert (result.target, field(server.requests[0], "target")) == ("line 4", "line 4 (the red line, the planned tram)")


@pytest.mark.parametrize(
    ("content", "words"), [("a: [", "not YAML"), ("a: {names: [b]}", "a.names"), ("", "as a whole")]
)
def test_a_bad_codebook_is_refused(cli, server, content, words):
    Path("book.yaml").write_text(content)
    command = ["stance", "-t", "Text.", "--target", "a", "--method", "grounded", "--codebook", "book.yaml"]
    assert cli(*command, *server.flags).refused(words)


def test_prompt_optimizers_need_a_chat_reader(cli, compile_):
    _, program = compile_("stance", "--method", "grounded", rows=labelled("stance", 24))
    assert {demo["stance"] for demo in program["stages"]["label"]["demos"]} == {"favor", "against", "neutral"}
    done = cli("compile", "stance", "rows.jsonl", "--method", "grounded", "--optimizer", "gepa")
    assert done.refused("--optimizer calibrate", "--model")


def test_a_compiles_progress_never_passes_an_estimate_that_was_too_low(compile_, monkeypatch):
    def hopeful(*arguments, **named):
        return replace(plan_compile(*arguments, **named), scoring_calls=2, search_calls=1)

    shown = []
    monkeypatch.setattr("veridic.train.compile.task.plan_compile", hopeful)
    monkeypatch.setattr(
        "veridic.cli.terminal.progress_bar", lambda title: nullcontext(lambda *counts: shown.append(counts))
    )
    _, program = compile_("stance", "--method", "grounded", rows=labelled("stance", 24))
    calls = program["optimizer"]["calls"]
    assert calls > 3 and shown[-1] == (calls, calls)
    assert all(done < total for done, total in shown[:-1])
