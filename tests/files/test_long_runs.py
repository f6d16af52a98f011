"""Faults, gates, and what a run says before and after."""

import errno
import os
import re
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support.commands import read_rows, write_rows
from support.server import Raw, completion, failure, prompt_of

ROWS = [{"answer": f"claim {number}.", "context": "Some text."} for number in range(40)]
FAULTS = {
    "limited": (failure(429, "Slow down", Retry_After="0"), "server"),
    "broken": (failure(500, "Oops"), "server"),
    "dropped": (Raw(None), "server"),
    "empty": ("", "empty"),
    "null": (completion(None), "empty"),
    "cut": (completion("corr", finish="length"), "cut_off"),
    "prose": ("It is hard to say, on the whole.", "unreadable"),
    "thought": (completion(None, reasoning_content="correct"), "empty"),
    "long": (failure(400, "This model's maximum context length is 8 tokens."), "overflow"),
}


@pytest.fixture
def command(cli, server, no_waits):
    return ["verify", write_rows("rows.jsonl", ROWS), "-o", "out.jsonl", *server.flags]


def verdicts():
    rows = read_rows("out.jsonl")
    assert [row["input"] for row in rows] == ROWS
    return [row["verdict"] or row["error"]["kind"] for row in rows]


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_an_error_row_which_alone_is_retried_and_past_the_cache(cli, server, command, fault):
    reply, kind = FAULTS[fault]
    server.script = lambda body: reply if "claim 3." in prompt_of(body) else "correct"
    assert (cli(*command).status, cli(*command, "--retry-errors").status, verdicts()[3]) == (3, 3, kind)
    server.requests.clear()
    server.say("incorrect")
    assert (cli(*command).status, server.requests) == (3, [])
    assert (cli(*command, "--retry-errors").status, len(server.requests)) == (0, 1)
    assert verdicts() == ["correct"] * 3 + ["incorrect"] + ["correct"] * 36


def test_twenty_failures_in_succession_stop_the_run(cli, server, command):
    server.say("Hm.")
    done = cli(*command, "--concurrency", 1)
    assert (done.status, len(server.requests), "20 rows in succession" in done.err) == (3, 20, True)
    assert cli(*command, "--max-errors", 1).status == 0 and verdicts() == ["unreadable"] * 40
    server.say("correct")
    assert cli(*command, "--retry-errors").status == 0 and verdicts() == ["correct"] * 40


def test_bad_rows_and_scattered_failures_do_not_stop_it(cli, server):
    server.say(*["Hm."] * 19, "correct", "Hm.")
    rows = write_rows("rows.jsonl", [*[{"answer": "x"}] * 25, *ROWS[:39]])
    assert len(cli("verify", rows, "--concurrency", 1, *server.flags).rows) == 64


def test_a_killed_run_goes_on_and_every_row_comes_out_once(cli, server, command):
    release, journal = threading.Event(), Path("out.jsonl.partial")
    server.script = lambda body: "correct" if "claim 2" not in prompt_of(body) or release.wait(120) else ""
    with subprocess.Popen([sys.executable, "-m", "veridic", *command, "--method", "direct"]) as process:
        while process.poll() is None and not (journal.exists() and journal.read_bytes().count(b"\n") == 29):
            time.sleep(0.05)
        process.kill()
    release.set()
    assert (cli(*command).status, verdicts(), len(server.requests)) == (0, ["correct"] * 40, 51)


@pytest.mark.parametrize("name", ["out.jsonl.partial", "out.jsonl.veridic-draft"])
def test_a_full_disk_loses_nothing(cli, server, command, monkeypatch, name):
    real = Path.open

    def opened(path, mode="r", *more, **options):
        file = real(path, mode, *more, **options)
        if path.name == name and mode in ("ab", "wb"):
            write = file.write

            def until_full(data):
                if file.tell() + len(data) > 3000:
                    write(data[:20])
                    raise OSError(errno.ENOSPC, "No space left on device")
                return write(data)

            file.write = until_full
        return file

    with monkeypatch.context() as patch:
        patch.setattr(Path, "open", opened)
        done = cli(*command, "--concurrency", 1)
    assert (done.status, "No space left" in done.err, Path("out.jsonl").exists()) == (2, True, False)
    assert (cli(*command).status, verdicts(), len(server.requests)) == (0, ["correct"] * 40, 40)


def test_a_change_is_explained(cli, command):
    cli(*command, "--limit", 1)
    assert cli(*command, "--model", "other").refused("model, which was scripted and is now other")


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--fail-on incorrect", 3),
        ("--max-errors 0.025", 0),
        ("--max-errors 0.03 --fail-on incorrect", 1),
        ("--max-errors 0.03 --fail-on incorrect:0.05 --fail-on no_claims", 0),
        ("--max-errors 0.03 --fail-on incorrect:4.9%", 1),
        ("--fail-on favor", 2),
        ("--fail-on incorrect:5", 2),
        ("--fail-on incorrect:nan", 2),
    ],
)
def test_gates_go_by_shares(cli, server, command, flags, status):
    server.say("incorrect", "incorrect", "Hm.", "correct")
    assert cli(*command, *flags.split(), "--concurrency", 1).status == status
    assert bool(server.requests) == (status != 2)


def test_the_run_ends_with_shares_errors_and_scores(cli, server):
    server.say("correct", "incorrect", "Hm.", "correct")
    rows = [row | {"Label": label} for row, label in zip(ROWS, ["1", "Yes", "FALSE", 0, ""], strict=False)]
    said = cli("verify", write_rows("rows.jsonl", rows), "--concurrency", 1, *server.flags).err
    assert "5 results: 3 correct (60.0%), 1 incorrect (20.0%), 1 error (20.0%)." in said
    assert "Error, unreadable (1 of 5)" in said and "4 gold labels, with 95% intervals: balanced accuracy 0.25" in said


def test_a_dry_run_shows_columns_and_costs_and_touches_nothing(cli, server):
    Path("rows.csv").write_text("Response,doc,team\n" + "a,c,x\n" * 3 + ",c,x\n")
    done = cli("verify", "rows.csv", "-o", "out.csv", "--dry-run", "--method", "self-resolve", *server.flags)
    for part in (
        "answer: the column 'Response'",
        "Also kept: team",
        "1 cannot be run",
        "45 calls",
        "tokens in",
        " s if",
    ):
        assert part in done.out
    assert (server.requests, server.listings, [path.name for path in Path().iterdir()]) == ([], 0, ["rows.csv"])


def test_a_key_reaches_no_file_and_no_message(cli, server, command, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("VERIDIC_API_KEY", "sk-secret-42")
    server.say("correct", failure(400, "Bad request from sk-secret-42"), "correct")
    done = cli(*command, "-o", "out.csv")
    cli("report", "out.csv")
    files = [*Path().iterdir(), *tmp_path_factory.getbasetemp().glob("home*/replies*/*.db*")]
    assert "[key]" in done.err and not any(b"sk-secret" in each for each in map(Path.read_bytes, files))


def test_printed_results_are_utf_8_in_any_locale(cli, server):
    command = [sys.executable, "-m", "veridic", "verify", "-", "--method", "direct", *server.flags]
    given, locale = "answer,context\nZoë,日本".encode(), os.environ | {"PYTHONIOENCODING": "ascii"}
    assert "日本" in subprocess.run(command, input=given, capture_output=True, env=locale, check=True).stdout.decode()


def test_results_reach_a_pipe_while_the_bar_is_on_a_terminal(cli, server, monkeypatch):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    done = cli("verify", write_rows("rows.jsonl", ROWS), *server.flags)
    assert "\x1b[" in done.err and len(done.rows) == 40


def test_failures_that_only_finish_together_do_not_stop_the_run(cli, server, command):
    server.script = lambda body: (
        "Hm." if re.search(r"claim \d*[^05]\.", prompt_of(body)) else time.sleep(1) or "correct"
    )
    assert cli(*command, "--concurrency", 40, "--max-errors", 0.9).status == 0


def test_eval_stops_too_while_the_server_fails_and_then_goes_on(cli, server, no_waits):
    command = ["eval", write_rows("rows.jsonl", [row | {"label": 1} for row in ROWS]), *server.flags]
    server.say(failure(500, "Down"))
    assert (cli(*command, "--concurrency", 1).status, len(server.requests)) == (3, 20 * 4)
    server.say("correct")
    assert cli(*command, "--concurrency", 1).status == 0


def test_an_input_that_changes_midway_stops_the_run_and_mixes_nothing(cli, server, command):
    server.script = lambda body: ("claim 5." in prompt_of(body) and write_rows("rows.jsonl", ROWS[20:]), "correct")[1]
    assert "changed during the run" in cli(*command, "--concurrency", 1).err
    write_rows("rows.jsonl", ROWS)
    assert (cli(*command).status, verdicts()) == (0, ["correct"] * 40)


def test_no_scores_are_given_on_some_of_the_labels(cli, server):
    rows = write_rows("rows.jsonl", [{"text": "a", "label": "pro"}, {"text": "b", "label": "meh"}])
    assert "no scores, since the label 'meh'" in cli("stance", rows, "--target", "x", *server.flags).err
    said = cli("stance", rows, "--target", "x", "--target", "y", "--limit", 1, *server.flags).err
    assert "one label and several targets" in said and "macro" not in said


def test_only_a_plain_file_can_take_the_results(cli, command):
    os.mkfifo("pipe")
    assert cli(*command, "-o", "pipe").refused("Cannot write results")


def test_a_sample_says_that_a_later_run_is_unfinished(cli, server, command):
    cli(*command, "--limit", 5)
    server.say("Hm.")
    assert cli(*command).status == 3
    assert "unfinished" in cli("sample", "out.jsonl", "-n", 3, "-o", "sheet.csv").err


def test_a_dry_run_of_only_bad_rows_expects_no_calls(cli, server):
    rows = write_rows("rows.jsonl", [{"answer": "x"}, ROWS[0]])
    assert "about 0 calls" in cli("verify", rows, "--limit", 1, "--dry-run", *server.flags).out
