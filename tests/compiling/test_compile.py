"""`veridic compile`, on scripted servers."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from veridic.jobs import JOBS
from veridic.train.compile.optimizers import OPTIMIZERS
from veridic.train.compile.plan import default_optimizer

from support.commands import write_rows
from support.labelled import label_of, labelled, learner, oracle, saying
from support.methods import every_method
from support.server import ScriptedServer, failure, fill, prompt_of

METHODS = [case for case in every_method() if case.values[1] != "grounded"]
OF_PROMPTS = [name for name, optimizer in OPTIMIZERS.items() if not (optimizer.calibrates or optimizer.trains)]


def demos(program, stage):
    return program["stages"][stage]["demos"]


@pytest.mark.parametrize(("job", "method"), METHODS)
def test_every_method_compiles_and_runs_with_its_demos(cli, server, compile_, job, method):
    done, program = compile_(job, "--method", method, "--demos", 3, rows=labelled(job, 20))
    assert "No demo" not in done.err
    assert [name for name, stage in program["stages"].items() if not stage["demos"]] == ["revise"] * (
        method == "self-refine"
    )
    assert "private" not in json.dumps(program)
    server.requests.clear()
    ran = cli(job, "rows.jsonl", "--limit", 1, "--program", "program.json", "--base-url", server.url, "--no-cache")
    assert (ran.status, ran.rows[0]["method"].startswith(method)) == (0, True)
    assert all(len(body["messages"]) > 1 for body in server.requests)


@pytest.mark.parametrize("optimizer", OF_PROMPTS)
def test_each_optimizer_finds_the_gain_within_its_budget(server, compile_, optimizer):
    server.script = learner
    done, program = compile_(
        "stance", "--optimizer", optimizer, "--budget", 200, "--no-cache", rows=labelled("stance", 50)
    )
    scores = program["scores"]
    assert (scores["after"]["accuracy"]["value"], scores["gain"]["low"] > 0, program["warnings"]) == (1, True, [])
    assert len(server.requests) == program["optimizer"]["calls"] <= 200
    assert re.fullmatch(
        r"(?s)\s*before +after.*Gain in macro F1: \+0\.\d+, .*Tokens a row: .*\(\+?-?[\d,]+\)\.\n", done.out
    )
    assert "it/s" not in done.err


@pytest.mark.parametrize(
    ("optimizer", "job", "method"),
    [(optimizer, "answer", "cot") for optimizer in OF_PROMPTS]
    + [(optimizer, "verify", "decomposition") for optimizer in OF_PROMPTS if optimizer != "labeled"],
)
def test_the_least_budget_that_is_asked_for_is_enough(cli, server, compile_, optimizer, job, method):
    flags = ["--method", method, "--optimizer", optimizer, "--no-cache"]
    server.script = lambda body: oracle(body) if len(str(body)) % 3 else fill(body, verdict="incorrect")
    refused, _ = compile_(job, *flags, "--budget", 5)
    assert refused.refused("too small") and not server.requests
    least = int(re.search(r"needs (\d+)", refused.err)[1])
    assert (
        f"At most {least} calls"
        in cli("compile", job, "rows.jsonl", *server.flags, *flags, "--budget", least, "--dry-run").out
    )
    done, _ = compile_(job, *flags, "--budget", least)
    assert (done.status, "limit of calls" in done.err, len(server.requests) <= least) == (0, False, True)


def test_the_budget_holds_even_if_an_optimizer_overruns(server, compile_, monkeypatch):
    from dataclasses import replace

    greedy = replace(OPTIMIZERS["random-search"], cost=lambda sizes, stages: (10, 0))
    monkeypatch.setitem(OPTIMIZERS, "random-search", greedy)
    done, _ = compile_("stance", "--optimizer", "random-search", "--budget", 30, "--no-cache")
    assert ("limit of calls" in done.err, len(server.requests) <= 30) == (True, True)


@pytest.mark.parametrize("optimizer", OF_PROMPTS)
@pytest.mark.parametrize("method", ["direct", "cot"])
def test_demos_cover_the_rare_verdicts(compile_, optimizer, method):
    rows = labelled("stance", 40, ["favor"] * 18 + ["against", "neutral"])
    _, program = compile_("stance", "--method", method, "--optimizer", optimizer, "--demos", 4, rows=rows)
    (stage,) = program["stages"].values()
    assert ({demo["stance"] for demo in stage["demos"]}, len(stage["demos"]) <= 4) == (
        set(JOBS["stance"].verdicts),
        True,
    )
    assert all(("reasoning" in demo) == (method == "cot" and optimizer != "labeled") for demo in stage["demos"])


@pytest.mark.parametrize("optimizer", ["bootstrap", "simba"])
def test_an_outvoted_path_gives_no_demo_to_any_of_its_stages(server, compile_, optimizer):
    def script(body):
        if body["temperature"] in (0.1, 0.2, 0.3):
            return oracle(body)
        wrong = "incorrect" if label_of(body) == "correct" else "correct"
        return fill(body, verdict=wrong, sub_answer="astray") if "this form" in prompt_of(body) else "self-talk"

    server.script = script
    _, program = compile_("verify", "--method", "self-resolve", "--optimizer", optimizer, "--budget", 1200)
    assert {demo["module"] for demo in demos(program, "select")} == {"critical thinking"}
    assert "astray" not in json.dumps(program)
    assert {(demo["verdict"], "fir" in demo["given_answer"]) for demo in demos(program, "execute")} == {
        ("correct", True),
        ("incorrect", False),
    }


def test_a_first_reading_that_was_overruled_gives_no_demo(server, compile_):
    server.script = lambda body: saying(body, "favor") if "your reasons" in prompt_of(body) else oracle(body)
    _, program = compile_("stance", "--method", "mpv-no-perspectives")
    assert {demo["stance"] for demo in demos(program, "baseline")} == {"favor"}
    assert all("box" in demo["text"] for demo in demos(program, "baseline"))


@pytest.mark.parametrize("optimizer", OF_PROMPTS)
def test_the_optimizer_never_sees_the_rows_kept_aside(server, compile_, optimizer):
    server.script = learner
    _, program = compile_("stance", "--optimizer", optimizer, "--no-cache")
    aside = program["scores"]["after"]["accuracy"]["n"]
    notes = [set(re.findall(r"Note (\d+)", json.dumps(body))) for body in server.requests]
    before = set().union(*notes[:aside])
    assert (len(before), len(program["training_rows"])) == (aside, 24 - aside)
    assert not before & set().union(*notes[aside:-aside])
    assert not before & set(re.findall(r"Note (\d+)", json.dumps(program)))


def test_no_gain_and_a_verdict_without_a_demo_warn_and_the_file_is_written(server, compile_):
    server.script = fill
    done, program = compile_("stance", "--method", "cot", rows=labelled("stance", 24, ["favor", "against"]))
    assert [warning.split(":")[0] for warning in program["warnings"]] == [
        "No gain",
        "The compiled program does no better in macro F1 than the rule 'always favor'.",
        "No demo shows the verdict against",
        "No demo shows the verdict neutral",
    ]
    assert all(warning in done.err for warning in program["warnings"])


@pytest.mark.parametrize("demos_help", [True, False])
def test_a_program_is_recommended_only_if_it_gains(server, compile_, demos_help):
    server.script = lambda body: fill(body) if demos_help and len(body["messages"]) == 1 else oracle(body)
    done, program = compile_("stance", "--optimizer", "labeled")
    assert demos(program, "label") and (program["scores"]["gain"]["value"] > 0) == demos_help
    assert ("Use it with" in done.err, "No gain" in done.err) == (demos_help, not demos_help)
    assert done.err.endswith("--program program.json --base-url URL\n") == demos_help


@pytest.mark.parametrize("optimizer", ["labeled", "random-search"])
def test_demos_that_harm_are_not_written(server, compile_, optimizer):
    server.script = lambda body: fill(body) if len(body["messages"]) > 1 else oracle(body)
    done, program = compile_("stance", "--optimizer", optimizer)
    assert (demos(program, "label"), program["scores"]["after"]["accuracy"]["value"]) == ([], 1)
    assert "No gain" in done.err and "Use it with" not in done.err
    assert ("did best without" if OPTIMIZERS[optimizer].validates else "against 1.00 without it") in done.err


def test_a_teacher_writes_and_reflects_on_its_own_server_with_its_own_key(server, compile_, monkeypatch):
    monkeypatch.setenv("VERIDIC_API_KEY", "student-key")
    monkeypatch.setenv("VERIDIC_TEACHER_API_KEY", "teacher-key")
    server.script = fill
    with ScriptedServer() as teacher:
        teacher.script = lambda body: oracle(body).replace("<reasoning>", "<reasoning>Wisely: ")
        flags = ["--teacher", "scripted", "--teacher-base-url", teacher.url, "--optimizer", "gepa", "--demos", 3]
        _, program = compile_("stance", "--method", "cot", *flags)
    assert [demo["reasoning"][:6] for demo in demos(program, "reason")] == ["Wisely"] * 3
    assert any("The stage reason decided this. The result was the verdict favor" in text for text in teacher.prompts)
    assert not any("<new-instruction>" in text for text in server.prompts)
    assert (set(server.keys), set(teacher.keys)) == ({"Bearer student-key"}, {"Bearer teacher-key"})
    assert not re.search(r"-key|127\.0", json.dumps(program))


@pytest.mark.parametrize("optimizer", OF_PROMPTS)
def test_a_stopped_compile_does_not_pay_again(server, compile_, optimizer):
    flags = ["--method", "cot", "--optimizer", optimizer, "--temperature", 0.5]
    answered = []

    def script(body):
        if len(answered) >= limit:
            return failure(401, "Key expired")
        answered.append(body)
        return oracle(body) if len(answered) % 3 else fill(body)

    server.script, limit = script, 12
    stopped, _ = compile_("stance", *flags, "--concurrency", 1)
    assert (stopped.status, "Key expired" in stopped.err, Path("program.json").exists()) == (2, True, False)
    limit = 10_000
    _, first = compile_("stance", *flags)
    paid = len(answered)
    assert paid <= first["optimizer"]["calls"]
    assert (compile_("stance", *flags)[1], len(answered)) == (first, paid)


def test_demos_are_cut_down_to_a_servers_window(server, compile_):
    too_long = failure(400, "This model's maximum context length is 300 tokens.")
    server.script = lambda body: too_long if len(str(body["messages"])) > 1500 else oracle(body)
    _, program = compile_("stance", "--optimizer", "labeled", "--demos", 12)
    assert program["scores"]["after"]["error_rate"]["value"] == 0
    assert Counter(demo["stance"] for demo in demos(program, "label")) == dict.fromkeys(JOBS["stance"].verdicts, 1)


def test_each_demo_shows_its_own_choices(server, compile_):
    rows = [{**row, "choices": ["Ines", f"Rival {n}"]} for n, row in enumerate(labelled("answer", 24))]
    server.script = lambda body: "Ines"
    compile_("answer", rows=rows)
    turns = [message["content"] for message in server.requests[-1]["messages"][::2]]
    assert len(turns) == 7
    assert all(
        re.search(r"(?s)Note (\d+) .*one of: Ines \| Rival \1 \| unanswerable \| conflict$", turn) for turn in turns
    )


def test_a_model_that_cannot_propose_instructions_still_gets_demos(server, compile_):
    server.script = lambda body: "" if "Reply in this form" in prompt_of(body) else learner(body)
    done, program = compile_("stance", "--optimizer", "mipro")
    assert ("No instructions were proposed" in done.err, program["scores"]["after"]["accuracy"]["value"]) == (True, 1)


def test_faithfulness_reports_both_rates_and_keeps_contradicted_steps_out(server, compile_, monkeypatch):
    relate = lambda self, pairs: ["contradiction" if "never" in claim else "entailment" for _, claim in pairs]  # noqa: E731
    monkeypatch.setattr("veridic.eval.entailment.EntailmentJudge.relate", relate)

    def script(body):
        lies = len(body["messages"]) == 1 and int(re.search(r"Note (\d+)", prompt_of(body))[1]) % 4 < 2
        return fill(body, reasoning=f"Ines {'never ' * lies}wrote that.", verdict=label_of(body))

    server.script = script
    done, program = compile_("verify", "--method", "cot", "--metric", "faithfulness", rows=labelled("verify", 36))
    assert {demo["reasoning"] for demo in demos(program, "reason")} == {"Ines wrote that."}
    before, after = (program["scores"][side]["input_trajectory_hallucination"]["value"] for side in ("before", "after"))
    assert before > after == 0
    assert "input trajectory" in done.out and "intra trajectory" in done.out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["stance", "few.jsonl"], ["20", "got 19", "1 more"]),
        (["stance", "rows.jsonl", "--limit", 5], ["15 more"]),
        (["stance", "absent.jsonl"], ["neither a file nor a benchmark"]),
        (["stance", "semeval"], ["only test rows"]),
        (["stance", "qags"], ["for verify"]),
        (["stance", "broken.jsonl"], ["row 25", "Missing 'target'"]),
        (["verify", "rows.jsonl"], ["line 1", "'favor'"]),
        (["stanse", "rows.jsonl"], ["Unknown job"]),
        (["stance", "rows.jsonl", "--optimizer", "best"], ["Unknown optimizer", "gepa"]),
        (["stance", "rows.jsonl", "--metric", "f1"], ["Unknown metric", "faithfulness"]),
        (["stance", "rows.jsonl", "--demos", 2], ["all 3 verdicts"]),
        (["stance", "rows.jsonl", "-o", "rows.jsonl"], ["is the input"]),
        (["stance", "rows.jsonl", "-o", "."], ["is a folder"]),
    ],
)
def test_bad_usage_is_refused_before_any_call(cli, server, arguments, words):
    rows = labelled("stance", 24)
    for name, content in {"rows": rows, "few": rows[:19], "broken": [*rows, {"text": "x", "label": "favor"}]}.items():
        write_rows(f"{name}.jsonl", content)
    assert cli("compile", *arguments, *server.flags).refused(*words)
    assert (server.requests, Path("program.json").exists()) == ([], False)


def test_repeated_rows_count_once(compile_):
    done, _ = compile_("stance", rows=labelled("stance", 12) * 3)
    assert (done.status, "repeat another's inputs: 24" in done.err, "got 12" in done.err) == (2, True, True)


def test_a_server_that_answers_no_row_gives_no_program(server, compile_, no_waits):
    server.say(failure(500, "boom"))
    done, _ = compile_("stance")
    assert (done.status, "boom" in done.err, Path("program.json").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("rows", "calls", "gold_suffices", "name"),
    [
        (20, 1, True, "labeled"),
        (20, 1, False, "bootstrap"),
        (50, 1, True, "random-search"),
        (500, 15, False, "bootstrap"),
        (500, 1, False, "mipro"),
    ],
)
def test_the_default_optimizer_follows_the_method_and_the_rows(rows, calls, gold_suffices, name):
    assert default_optimizer(rows, calls, gold_suffices) == name


def test_a_benchmark_gives_its_dev_split(cli, server, data):
    assert cli("compile", "verify", "qags", "--data", data, "--optimizer", "labeled", *server.flags).status == 0
    command = ["eval", "qags", "--data", data, "--program", "program.json", "--limit", 4, *server.flags]
    assert ("left out" in cli(*command).out, "left out" in cli(*command, "--split", "dev").out) == (False, True)


def test_the_module_is_the_same_command(tmp_path):
    rows = write_rows(tmp_path / "rows.jsonl", labelled("stance", 24))
    command = [sys.executable, "-m", "train", "compile", "stance", rows, "--dry-run", "--model", "./absent"]
    assert "Nothing was run" in subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True)
