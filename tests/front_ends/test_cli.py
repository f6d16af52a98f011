import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import CONTEXT, QUESTION, ROWS
from support.commands import write_rows
from support.server import fill, free_port

VERIFY = ["verify", "-q", QUESTION, "-a", "Ines", "-c", CONTEXT]


def test_help_imports_nothing_heavy():
    code = "import sys, veridic.cli.main as m; m.run(['--help']); m.run(['eval', '--help']); print(*sys.modules)"
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "--paper" in printed
    assert not {"dspy", "torch", "transformers", "numpy"} & set(printed.split())


def test_json_has_every_field_of_a_result(cli, server):
    done = cli(*VERIFY, *server.flags, "--json")
    (row,) = done.rows
    assert (done.status, done.err, row["id"], row["verdict"], row["error"]) == (0, "", 1, "correct", None)
    assert row["input"] == {"question": QUESTION, "answer": "Ines", "context": [CONTEXT]}
    assert list(row["usage"]) == ["calls", "cached", "input_tokens", "output_tokens", "seconds"]
    fields = (
        "answer candidates reason supported_answer claims supported_share scores confidence evidence steps warnings"
    )
    assert set(fields.split()) < set(row)


def test_each_target_gets_a_result(cli, server):
    rows = cli("stance", "-t", "Keep it!", "--target", "tax", "--target", "buses", *server.flags, "--json").rows
    assert [(row["id"], row["target"]) for row in rows] == [(1, "tax"), (1, "buses")]


def test_a_context_file_is_a_passage_with_its_source(cli, server):
    Path("bridge.txt").write_bytes("Café Orvane was designed by Ines Calloway.".encode("utf-16"))
    server.script = lambda body: fill(body, evidence="designed by Ines Calloway", answer="Ines Calloway")
    done = cli(
        "answer", "-q", QUESTION, "-c", "Other.", "--context-file", "bridge.txt", "--method", "sqv", *server.flags
    )
    assert "Café Orvane" in server.prompts[0]
    assert "answered: Ines Calloway\n  bridge.txt: Café Orvane was «designed by Ines Calloway»." in done.out


def test_mpv_shows_its_passages_from_a_saved_index(cli, server):
    Path("notes").mkdir()
    Path("notes/buses.md").write_text("Buses keep time when there are fewer cars.")
    assert cli("index", "notes", "-o", "saved").status == 0
    command = [
        "stance",
        "-t",
        "Keep it!",
        "--target",
        "buses",
        "--method",
        "mpv",
        "--knowledge",
        "saved",
        *server.flags,
    ]
    assert cli(*command).out.count("buses.md] Buses keep time") == 11
    Path("notes/buses.md").write_text("Buses are quicker.")
    done = cli(*command)
    assert "has changed" in done.err
    assert done.out.count("buses.md] Buses are quicker.") == 11


def test_text_cannot_steer_the_terminal(cli, server):
    server.say("<answer>[red]x[/red]\x1b[2J\x9b</answer>")
    command = ["answer", "-q", QUESTION, "-c", CONTEXT, *server.flags]
    assert "[red]x[/red]\\x1b[2J\\x9b" in cli(*command).out
    printed = cli(*command, "--json").out
    assert printed.isascii()
    assert json.loads(printed)["answer"].endswith("\x1b[2J\x9b")


def test_an_error_row_exits_with_3_and_shows_the_reply(cli, server):
    server.say("not correct")
    done = cli(*VERIFY, *server.flags, "--json")
    assert (done.status, done.rows[0]["verdict"], done.rows[0]["error"]["reply"]) == (3, None, "not correct")
    assert "cannot be read" in done.err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["answer", "-q", "Who?"], ["Missing context", "-c"]),
        (["verify", "-c", "x"], ["Missing answer", "-a"]),
        (["stance", "-t", " ", "--target", "x"], ["'text' is empty"]),
        (["answer", "-q", "Who?", "-c", "x", "--choice", "only"], ["choices", "two or more"]),
        (["answer", "-q", "Who?", "--context-file", "absent.txt"], ["absent.txt"]),
        ([*VERIFY, "--method", "sqv"], ["Unknown method 'sqv'", "self-resolve"]),
        ([*VERIFY, "--method", "self-resolve", "--temperature", "1"], ["--temperature"]),
        ([*VERIFY, "--model", "./absent"], ["no model folder"]),
        ([*VERIFY, "--model", "not a model"], ["Unknown model"]),
        ([*VERIFY, "--model", "."], ["config.json"]),
        ([*VERIFY, "--model", "sentence-transformers/all-MiniLM-L6-v2"], ["not a chat model"]),
        ([*VERIFY, "--device", "abacus"], ["abacus", "cpu"]),
        ([*VERIFY, "--base-url", "localhost:8000"], ["not a URL", "http://"]),
        ([*VERIFY, "--base-url", "http://me:sesame@127.0.0.1:1/v1"], ["password", "VERIDIC_API_KEY"]),
        ([*VERIFY, "--concurrency", "0"], ["concurrency"]),
        ([*VERIFY, "--frobnicate"], ["--frobnicate", "--help"]),
        ([*VERIFY, "rows.jsonl"], ["both"]),
        (["verify", "absent.jsonl"], ["absent.jsonl"]),
        (["index", "absent"], ["absent"]),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(cli, arguments, words):
    assert cli(*arguments).refused(*words)


def test_a_server_that_is_down_or_misnamed_gets_one_line(cli, server):
    down = f"http://127.0.0.1:{free_port()}/v1"
    assert cli(*VERIFY, "--base-url", down, "--model", "m", "--method", "self-resolve").refused(
        down, "Start the server"
    )
    assert cli(*VERIFY, "--base-url", down).refused(down)
    assert cli(*VERIFY, "--base-url", server.url.removesuffix("/v1"), "--model", "m").refused("404", "/v1")


@pytest.mark.parametrize(
    ("rows", "words"), [([], ["no rows"]), ([{"question": "Who?"}], ["'answer'", "--map"]), (["a,b"], ["JSON object"])]
)
def test_a_file_with_nothing_to_run_is_refused(cli, server, rows, words):
    assert cli("verify", write_rows("rows.jsonl", rows), "-o", "out.jsonl", *server.flags).refused(*words)
    assert [path.name for path in Path().iterdir()] == ["rows.jsonl"]


def test_bad_rows_are_error_rows_and_the_rest_run(cli, server):
    good = ROWS["verify"]
    rows = [
        {**good, "id": "a", "mine": [1]},
        "{broken",
        "",
        {"answer": "x"},
        {**good, "answer": "\ud800"},
        {**good, "answer": 412},
    ]
    command = ["verify", write_rows("rows.jsonl", rows), *server.flags]
    done = cli(*command)
    assert [(row["id"], row["verdict"]) for row in done.rows] == [
        ("a", "correct"),
        (2, None),
        (3, None),
        (4, None),
        (5, "correct"),
    ]
    assert (done.rows[0]["input"], done.rows[1]["input"]) == (rows[0], {"line": "{broken"})
    assert done.rows[2]["error"]["message"].startswith("Line 4: Missing 'context'")
    assert (done.status, cli(*command, "--max-errors", "0.6").status) == (3, 0)


def test_an_unknown_command_points_to_the_list_of_commands(cli):
    assert cli("bogus").refused("`veridic --help`") and cli("verify", "--bogus").refused("`veridic verify --help`")
