"""What a compile says when its rows, its server or its teacher are at fault."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import veridic

from support.labelled import labelled, oracle
from support.server import ScriptedServer, completion, failure


def warned(program, *words):
    return any(all(word in warning for word in words) for warning in program["warnings"])


def with_window(characters):
    too_long = failure(400, "This model's maximum context length is 300 tokens.")
    return lambda body: too_long if len(str(body["messages"])) > characters else oracle(body)


def test_a_gain_that_comes_from_failed_calls_is_called_out(server, compile_):
    server.script = lambda body: failure(400, "Warming up") if len(server.requests) < 5 else oracle(body)
    _, program = compile_("stance", "--concurrency", 1)
    assert program["scores"]["gain"]["value"] > 0
    assert warned(program, "overstated", "4 of 7 rows", "Warming up")


@pytest.mark.parametrize("optimizer", ["bootstrap", "gepa"])
@pytest.mark.parametrize(
    ("reply", "cause"), [(failure(400, "No such adapter"), "No such adapter"), (completion("<a", "length"), "cut off")]
)
def test_a_teacher_that_fails_is_named_with_the_cause(server, compile_, optimizer, reply, cause):
    with ScriptedServer() as teacher:
        teacher.script = lambda body: reply
        flags = ["--teacher", "scripted", "--teacher-base-url", teacher.url, "--optimizer", optimizer, "--demos", 3]
        _, program = compile_("stance", "--method", "cot", *flags)
    assert warned(program, "Calls to the teacher", cause)


@pytest.mark.parametrize(
    ("rows", "flags", "used"), [(24, [], True), (50, [], True), (24, ["--optimizer=labeled"], False)]
)
def test_a_teacher_gets_work_or_is_said_to_be_unused(compile_, rows, flags, used):
    with ScriptedServer() as teacher:
        teacher.script = oracle
        flags = [*flags, "--teacher", "scripted", "--teacher-base-url", teacher.url, "--budget", 120]
        _, program = compile_("stance", *flags, rows=labelled("stance", rows))
    assert bool(teacher.requests) == ("teacher" in program["optimizer"]) == used
    assert warned(program, "teacher was not used") != used


@pytest.mark.parametrize("position", range(0, 24, 5))
def test_a_row_that_never_fits_costs_no_demo(server, compile_, position):
    rows, server.script = labelled("stance", 24), with_window(4000)
    rows[position]["text"] += " long" * 1000
    _, program = compile_("stance", rows=rows)
    assert len(program["stages"]["label"]["demos"]) == 6
    assert not warned(program, "fewer --demos")


def test_a_row_kept_aside_that_the_demos_push_out_is_reported(server, compile_):
    rows, server.script = labelled("stance", 24), with_window(4000)
    compile_("stance", rows=rows)
    aside = next(row for row in rows if row["text"] in str(server.requests[0]))
    aside["text"] += " long" * 600
    assert warned(compile_("stance", rows=rows)[1], "only without the demos: 1")


def test_inputs_with_two_labels_teach_neither(compile_):
    rows = labelled("stance", 24)
    done, program = compile_("stance", rows=[*rows, {**rows[0], "label": "neutral"}])
    assert "labels differ: 1" in done.err
    assert len(program["training_rows"]) + program["scores"]["after"]["accuracy"]["n"] == 23


def test_a_missing_reference_is_named_as_the_reason_for_no_demo(compile_):
    rows = [{name: value for name, value in row.items() if name != "reference"} for row in labelled("answer", 24)]
    assert warned(compile_("answer", "--optimizer", "labeled", rows=rows)[1], "verdict answered", "`reference`")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--seed=-1"], "Bad seed"),
        (["--seed", 2**40], "Bad seed"),
        (["--method", "decomposition", "--optimizer", "labeled"], "no demo for any stage"),
    ],
)
def test_what_cannot_work_is_refused_before_any_call(server, compile_, flags, words):
    assert compile_("verify", *flags)[0].refused(words)
    assert not server.requests


def test_a_dry_run_can_print_json(cli, server, compile_):
    _, program = compile_("stance")
    plan = json.loads(cli("compile", "stance", "rows.jsonl", *server.flags, "--dry-run", "--json").out)
    assert (plan["rows"], plan["calls"] >= program["optimizer"]["calls"]) == (len(program["training_rows"]), True)


def test_mpv_keeps_that_it_had_no_documents_and_loads_with_a_path(compile_):
    _, program = compile_("stance", "--method", "mpv", "--demos", 3, rows=labelled("stance", 20))
    assert warned(program, "mpv-no-documents")
    loaded = veridic.load_program("program.json", knowledge=str(Path(__file__).parents[2] / "examples/knowledge"))
    assert "congestion" in loaded.knowledge.search("congestion charge", 1)[0].text.lower()
    with pytest.raises(veridic.UsageError, match="Bad temperature"):
        veridic.load_program("program.json", temperature="hot")


def test_rows_without_a_claim_are_left_out_of_a_compile(compile_):
    greeting = {"answer": "Hello.", "context": "c", "label": "no_claims"}
    done, stored = compile_("verify", "--optimizer", "labeled", rows=[*labelled("verify", 24), greeting])
    assert "no_claims has no score to learn: 1" in done.err and "Hello." not in str(stored)


def test_a_compile_starts_without_pytorch():
    modules = "veridic.cli.training_output, veridic.train.compile.task, veridic.train.teacher"
    check = f"import sys, {modules}; assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
