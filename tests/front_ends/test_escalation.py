"""`--escalate`, with a stand-in for the reader and a scripted chat model."""

import json
from pathlib import Path

import pytest

import veridic
from veridic.batch.escalation import sides_of
from veridic.batch.results import read_results
from veridic.eval.escalation import curve_of
from veridic.jobs import JOBS
from veridic.settings import SHIPPED, Settings

from support.commands import write_rows
from support.server import failure

# The reader's verdict and confidence, by the answer.
OPINIONS = {"a": ("correct", 0.95), "b": ("correct", 0.75), "c": ("incorrect", 0.55), "d": ("correct", None)}
OPINIONS |= {"e": ("no_claims", None)}
ROWS = [{"answer": answer, "context": "It seats 412.", "label": "incorrect"} for answer in "abc"]


@pytest.fixture
def chat(server, word_reader, monkeypatch):
    from veridic.programs.outcome import outcome
    from veridic.programs.verify.grounded import GroundedVerify

    def forward(self, answer, **_):
        return outcome(verdict=OPINIONS[answer][0], confidence=OPINIONS[answer][1])

    monkeypatch.setattr(GroundedVerify, "forward", forward)
    server.say("incorrect")
    return server


def test_only_doubted_rows_reach_the_chat_model(chat):
    checker = veridic.load("verify", method="direct", escalate=0.75, **chat.options)
    results = checker.batch([{"answer": answer, "context": "It seats 412."} for answer in "abcde"])
    assert [each.decided_by for each in results] == ["reader", "reader", "chat", "chat", "reader"]
    assert [each.method for each in results] == ["grounded", "grounded", "direct", "direct", "grounded"]
    assert [each.verdict for each in results] == ["correct", "correct", "incorrect", "incorrect", "no_claims"]
    assert len(chat.requests) == 2
    assert results[2].steps[0].model_dump() == {
        "stage": "reader",
        "verdict": "incorrect",
        "answer": None,
        "confidence": 0.55,
    }


def test_a_failed_second_opinion_is_an_error_and_not_the_doubted_verdict(chat, no_waits):
    chat.say(failure(500, "Down."))
    (result,) = veridic.load("verify", method="direct", escalate=0.9, **chat.options).batch([ROWS[1]])
    assert (result.verdict, result.error.kind, result.decided_by) == (None, "server", "chat")


@pytest.mark.parametrize("flags", [[], ["--dry-run"]])
def test_it_needs_a_chat_model(cli, flags):
    assert cli("verify", "-a", "a", "-c", "b", "--escalate", "0.8", *flags).refused("--model or --base-url")


def test_a_gate_is_refused_if_the_chat_method_would_let_its_rows_past_it(cli, chat):
    flags = ["--escalate", "0.8", "--method", "direct", "--fail-on", "miscited", *chat.flags]
    assert cli("verify", "-a", "a", "-c", "b", *flags).refused("could never fail")


def test_a_run_does_not_resume_under_another_bar(cli, chat):
    write_rows("rows.jsonl", ROWS)
    command = ["verify", "rows.jsonl", "-o", "out.jsonl", "--method", "direct", *chat.flags]
    assert cli(*command, "--escalate", "0.6").status == 0
    assert "which was 0.6 and is now 0.8" in cli(*command, "--escalate", "0.8").err
    assert "escalate" in cli(*command).err


def test_a_program_or_an_adapter_goes_to_the_side_that_it_was_made_for():
    def sides(**options):
        return sides_of(JOBS["verify"], Settings(model="chat", escalate=0.8, **options))

    reader, chat = sides(program="verify-grounded", adapter=SHIPPED / "reader", method="cot", threshold=0.3)
    assert (reader.program, reader.adapter, reader.threshold) == ("verify-grounded", SHIPPED / "reader", 0.3)
    assert (reader.model, chat.program, chat.adapter, chat.threshold) == (None,) * 4
    reader, chat = sides(program="verify-fewshot")
    assert (reader.program, chat.program) == (None, "verify-fewshot")


def test_one_run_gives_the_accuracy_of_every_lower_bar(cli, chat):
    write_rows("rows.jsonl", ROWS)
    flags = ["--job", "verify", "--method", "direct", *chat.flags]
    done = cli("eval", "rows.jsonl", *flags, "--escalate", "1", "-o", "run")
    curve = curve_of(read_results(Path("run/rows/direct/results.jsonl")))
    assert [(3 * each.share, 3 * each.accuracy.value) for each in curve] == [(0, 1), (1, 1), (2, 2), (3, 3)]
    assert "under 0.76: 67% of rows" in done.out
    assert "against the share of rows escalated" in Path("run/report.html").read_text()
    cli("eval", "rows.jsonl", *flags, "--escalate", curve[2].under, "-o", "lower")
    summary = json.loads(Path("lower/rows/direct/summary.json").read_text())
    assert summary["metrics"]["accuracy"]["value"] == curve[2].accuracy.value
