"""Using a compiled program, and refusing one that does not fit."""

import json
import subprocess
import sys
from pathlib import Path

import dspy
import pytest
from dspy.utils import DummyLM

import veridic
from veridic.compiled.artifact import read_artifact, shipped_names
from veridic.compiled.row_hashes import row_hash
from veridic.compiled.stages import apply, stages_of
from veridic.jobs import JOBS
from veridic.settings import SHIPPED

from support import ROWS
from support.commands import read_rows, write_rows
from support.labelled import labelled

ONE = ["stance", "-t", "Note on cue-bay.", "--target", "trees", "--program", "program.json", "--json"]


@pytest.fixture
def stored(compile_, server):
    program = compile_("stance", "--method", "cot", "--temperature", 0.3, "--max-tokens", 99)[1]
    server.requests.clear()
    return program


def rewrite(program, path, value):
    *parents, last = path.split(".")
    place = program
    for key in parents:
        place = place[int(key) if key.isdigit() else key]
    place[last] = value
    Path("program.json").write_text(json.dumps(program))


def test_it_brings_its_method_model_and_settings_to_a_fresh_process_elsewhere(stored, server, tmp_path_factory):
    command = [
        sys.executable,
        "-m",
        "veridic",
        *ONE,
        "--base-url",
        server.url,
        "--program",
        Path("program.json").resolve(),
    ]
    server.models = ["scripted", "other"]
    result = json.loads(subprocess.check_output(command, cwd=tmp_path_factory.mktemp("elsewhere")))
    (body,) = server.requests
    assert (result["method"], result["verdict"], result["warnings"]) == ("cot", "against", [])
    assert (body["model"], body["temperature"], body["max_tokens"], len(body["messages"])) == ("scripted", 0.3, 99, 13)


def test_the_users_own_settings_win_and_another_model_is_noted(stored, cli, server):
    done = cli(*ONE, "--base-url", server.url, "--model", "other", "--temperature", 0.9)
    assert (server.requests[0]["temperature"], "compiled on scripted" in done.err) == (0.9, True)


def test_it_is_a_part_of_a_users_own_program(stored):
    class Mine(dspy.Module):
        def __init__(self):
            self.stance = veridic.load_program("program.json")

    lm = DummyLM([{"reasoning": "So.", "stance": "against"}], adapter=dspy.ChatAdapter())
    with dspy.context(lm=lm, adapter=dspy.ChatAdapter()):
        assert Mine().stance(**ROWS["stance"]).verdict == "against"
    assert stored["stages"]["reason"]["demos"][0]["text"] in str(lm.history[-1])
    assert len(Mine().dump_state()["stance.reason"]["demos"]) == 6


def test_a_marker_in_a_file_stays_text(stored):
    marker = "<<CUSTOM-TYPE-START-IDENTIFIER>>"
    rewrite(stored, "stages.reason.demos.0.text", marker)
    rewrite(stored, "stages.reason.instructions", marker)
    assert marker not in json.dumps(veridic.load_program("program.json").dump_state())


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("job", "verify", ["other fields"]),
        ("job", "summarise", ["does not have"]),
        ("method", "direct", ["stages reason", "label"]),
        ("format_version", 3, ["format 3", "Upgrade"]),
        ("format", "other", ["not a compiled"]),
        ("settings.api_base", "http://127.0.0.1:9", ["settings.api_base", "no server address or key"]),
        ("settings.base_url", "http://127.0.0.1:9", ["no server address or key"]),
        ("settings.api_key", "secret", ["no server address or key"]),
        ("model.key_variable", "HOME", ["no server address or key"]),
        ("model.name", "http://127.0.0.1:9/m", ["server address"]),
        ("stages.reason.config", {"api_base": "http://127.0.0.1:9"}, ["stages.reason.config"]),
        ("settings.stop_early", True, ["no use for stop_early"]),
        ("settings.temperature", "hot", ["damaged", "settings.temperature"]),
        ("stages.reason.outputs", ["stance", "reasoning"], ["other fields"]),
        ("stages.reason.demos.5.stance", "maybe", ["stance is not of that field's type"]),
        ("stages.reason.demos.5.config", {}, ["demo with other fields"]),
        ("stages.reason.instructions", "\ud800", ["not valid JSON"]),
        ("stages", {}, ["stages none"]),
    ],
)
def test_a_file_that_does_not_fit_is_refused_whole(stored, cli, server, path, value, words):
    rewrite(stored, path, value)
    for command in ([*ONE, *server.flags], ["export", "program.json", "-o", "out"]):
        done = cli(*command)
        assert done.refused(*words) and "secret" not in done.err
    assert (server.requests, Path("out").exists()) == ([], False)


@pytest.mark.parametrize("content", [b"", b"[]", b"\x80\x04pickle", b'{"format": "veridic-program", "format_ver'])
def test_a_damaged_file_is_refused(cli, server, content):
    Path("program.json").write_bytes(content)
    assert cli(*ONE, *server.flags).refused("damaged")


def test_another_job_or_method_is_refused(stored, cli, server):
    assert cli(*ONE, *server.flags, "--method", "direct").refused("method cot, not direct")
    assert cli("verify", "-a", "x", "-c", "y", "--program", "program.json").refused("for stance, not verify")
    assert cli("eval", "sample-verify", "--program", "program.json", *server.flags).refused("program for stance")
    assert cli(*ONE, "--program", "absent").refused("Cannot read absent", *shipped_names())


def test_a_file_never_decides_where_rows_are_sent(stored, cli):
    assert cli(*ONE).refused("--base-url")
    rewrite(stored, "model", {"name": "openai/gpt-4o-mini", "runs": "hosted"})
    assert cli(*ONE).refused("pass that --model")


def test_nothing_is_applied_if_one_stage_does_not_fit():
    program = JOBS["verify"].methods["decomposition"].build()
    stages, before = stages_of(program), stages_of(program)
    stages["split"].instructions, stages["judge"].demos = "Changed.", [{"question": "x", "verdict": "maybe"}]
    with pytest.raises(veridic.UsageError, match="judge"):
        apply(stages, None, program, "file")
    assert stages_of(program) == before


def test_eval_leaves_out_the_training_rows_for_every_system(stored, cli, server):
    renamed = [{**row, "id": f"x{n}", "text": f" {row['text']}"} for n, row in enumerate(labelled("stance", 30))]
    systems = ["--method", "cot", "--system", "tuned=program=program.json"]
    done = cli("eval", write_rows("more.jsonl", renamed), *systems, *server.flags, "-o", "run")
    trained = len(stored["training_rows"])
    assert f"a program was compiled or trained on them: {trained}." in done.out
    assert [len(read_rows(f"run/more/{name}/results.jsonl")) for name in ("cot", "tuned")] == [30 - trained] * 2


def test_a_run_does_not_resume_under_an_edited_program(stored, cli, server):
    command = ["stance", "rows.jsonl", "-o", "out.jsonl", "--program", "program.json", *server.flags]
    cli(*command, "--limit", 2)
    rewrite(stored, "stages.reason.demos.0.reasoning", "Edited.")
    assert cli(*command).refused("differs in its program")


@pytest.mark.parametrize("name", [name for name in shipped_names() if "grounded" not in name])
def test_a_shipped_program_loads_by_name_and_shows_only_our_own_rows(cli, server, name):
    job = name.partition("-")[0]
    assert getattr(veridic, job)(**ROWS[job], program=name, **server.options).verdict in JOBS[job].verdicts
    assert len(server.requests[-1]["messages"]) > 1
    artifact, decision = read_artifact(name), JOBS[job].decision
    ends = [""] if name.endswith("fewshot") else ["", "-worked"]
    rows = [JOBS[job].inputs.read(row) for end in ends for row in read_rows(SHIPPED / f"{job}{end}.jsonl")]
    if name != "stance-direct":  # It is calibrated on a benchmark's rows.
        assert set(artifact.training_rows) <= set(map(row_hash, rows))
    shown = [demo for stage in artifact.stages.values() for demo in stage.demos]
    assert all(demo[decision.evidence] in [decision.shown(row)[decision.evidence] for row in rows] for demo in shown)
    assert {decision.read(demo) for demo in shown if decision.field in demo} == set(JOBS[job].verdicts)
