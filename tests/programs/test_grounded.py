"""The logic of `grounded`, with a scripted chat model as its reader."""

from pathlib import Path

import pytest

import veridic

from support import CONTEXT, QUESTION
from support.labelled import labelled
from support.readers import field
from support.server import failure, fill, prompt_of


def reader(body):
    """Goes by the words: a claim holds if the evidence has its last one."""
    prompt = prompt_of(body)
    if "<evidence>" in prompt:
        holds = field(body, "claim").split()[-1].strip(".") in field(body, "evidence")
        return (("no", "yes") if "bear out" in prompt else ("incorrect", "correct"))[holds]
    if "<sentence>" in prompt:
        return "yes" if "opened" in field(body, "claim") else "no"
    if "<response>" in prompt:
        return "yes" if "designed" in field(body, "response") else "no"
    if "<choices>" in prompt:
        return "Ines Calloway"
    if "<passage>" in prompt:
        return fill(body, answer="Ines Calloway")
    if "any of the text" in prompt:
        return "yes" if "tram" in field(body, "text") else "no"
    return "against" if "Scrap" in field(body, "text") else "neutral"


@pytest.fixture
def grounded(server):
    server.script = reader
    return {"method": "grounded", **server.options}


def test_each_claim_gets_its_place_verdict_and_quotes(grounded):
    answer = "## Facts\n\nThe bridge opened in 1932 [1]. It was designed by Ines Calloway. The bridge is blue."
    result = veridic.verify(answer=answer, context=["Unrelated.", {"text": CONTEXT, "source": "a.md"}], **grounded)
    assert [(answer[claim["start"] : claim["end"]][:13], claim["reason"]) for claim in result.claims] == [
        ("The bridge op", "contradicted"),
        ("It was design", None),
        ("The bridge is", "unsupported"),
    ]
    assert (result.verdict, result.reason, result.confidence) == ("incorrect", "contradicted", None)
    assert result.supported_share == pytest.approx(1 / 3)
    (quote,) = result.evidence
    assert (quote.passage, quote.source, quote.role) == (1, "a.md", "refutes")
    assert CONTEXT[quote.start : quote.end] == quote.quote == "The Orvane footbridge opened in 1931."


@pytest.mark.parametrize(
    ("answer", "verdict", "reason"),
    [
        ("ines calloway", "correct", None),
        ("Tomas Reyl", "incorrect", "contradicted"),
        ("It was designed by Ines Calloway.", "correct", None),
        ("The footbridge opened in 1931.", "incorrect", "off_topic"),
        ("Sorry, I couldn't find that in the documents.", "no_claims", None),
    ],
)
def test_answers_to_a_question(grounded, answer, verdict, reason):
    result = veridic.verify(question=QUESTION, answer=answer, context=CONTEXT, **grounded)
    assert (result.verdict, result.reason) == (verdict, reason)


def test_the_evidences_own_answer_is_found_without_the_given_one(server, grounded):
    history = ["Tell me about the Orvane footbridge."]
    result = veridic.verify(question="Who designed it?", answer="Reyl", context=CONTEXT, history=history, **grounded)
    assert (result.supported_answer, "Reyl" in server.prompts[0]) == ("Ines Calloway", False)
    assert history[0] in field(server.requests[0], "question")
    assert history[0] not in field(server.requests[0], "passage")


def test_one_claim_that_fails_to_be_read_makes_an_error_row(server, grounded):
    server.script = lambda body: failure(400, "boom") if "blue" in prompt_of(body) else reader(body)
    with pytest.raises(veridic.RowError, match="boom"):
        veridic.verify(answer="The bridge opened in 1931. The bridge is blue.", context=CONTEXT, **grounded)


def test_without_log_probabilities_the_scores_are_five_separate_votes(server, grounded):
    votes = iter(["correct"] * 3 + ["incorrect"] * 2 + ["yes"] * 3)
    server.script = lambda body: next(votes, "no")
    row = {"answer": "The bridge is old.", "context": CONTEXT, **grounded}
    assert veridic.verify(**row).scores["correct"] == pytest.approx(0.6, abs=0.01)
    assert [veridic.verify(**row, threshold=bar).verdict for bar in (0.55, 0.65)] == ["correct", "incorrect"]


@pytest.mark.parametrize(("claim", "reviewed"), [("The bridge opened in 1931.", False), ("The bridge is blue.", True)])
def test_a_claim_that_clearly_holds_is_not_reviewed(server, grounded, claim, reviewed):
    veridic.verify(answer=claim, context=CONTEXT, **grounded)
    assert any("bear out" in prompt for prompt in server.prompts) == reviewed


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


@pytest.mark.parametrize(
    ("code", "verdict"), [("stilt down --steps 30", "correct"), ("stilt down --steps 3", "incorrect")]
)
def test_code_that_stands_in_the_context_needs_no_reader(server, grounded, code, verdict):
    server.script = lambda body: "incorrect" if "or incorrect" in prompt_of(body) else "no"
    result = veridic.verify(answer=f"```\n{code}\n```", context="Run stilt down --steps 30 to revert.", **grounded)
    assert result.verdict == verdict


@pytest.mark.parametrize(("answer", "verdict"), [("It did.", "correct"), ("It didn't.", "incorrect")])
def test_an_echo_of_the_question_is_a_yes_or_no(server, grounded, answer, verdict):
    server.script = lambda body: "yes" if "<choices>" in prompt_of(body) else fill(body, answer="yes")
    assert veridic.verify(question="Did it open?", answer=answer, context=CONTEXT, **grounded).verdict == verdict
