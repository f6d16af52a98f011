"""Demos and a calibration in one program, compiles that go on from others, and teachers."""

import json
import re
from pathlib import Path

import pytest

from veridic.types import Claim, Result

from support.commands import write_rows
from support.labelled import label_of, labelled, leaning, learner, oracle, saying
from support.server import fill, prompt_of


def taught_by_demos(body):
    """Without demos it is even and sees nothing. With them it sees the cue, and leans too far to say so."""
    has_demos, is_users = len(body["messages"]) > 1, "cue-" in prompt_of(body)
    return leaning(body, lean=50 if has_demos and is_users else 1.1, sight=4 if has_demos else 1)


@pytest.mark.parametrize("optimizer", ["labeled", "bootstrap", "random-search", "mipro", "simba"])
def test_demos_that_inform_and_skew_are_kept_with_their_calibration(cli, server, compile_, optimizer):
    server.script = taught_by_demos
    _, program = compile_("stance", "--optimizer", optimizer, rows=labelled("stance", 72))
    assert (len(program["stages"]["label"]["demos"]), program["scores"]["after"]["accuracy"]["value"]) == (6, 1)
    for row in cli("stance", "rows.jsonl", "--program", "program.json", *server.flags, "--limit", 3).rows:
        assert (row["verdict"], row["confidence"] > 0.8) == (row["input"]["label"], True)


def test_the_method_without_demos_is_a_candidate_too(cli, server, compile_):
    def blinded_by_demos(body):
        return leaning(body, lean=10 if "cue-" in prompt_of(body) else 1, sight=1 if body["messages"][1:] else 2)

    server.script = blinded_by_demos
    done, program = compile_("stance", rows=labelled("stance", 72))
    assert (program["stages"]["label"]["demos"], program["scores"]["after"]["accuracy"]["value"]) == ([], 1)
    assert "did best without" in done.err and "No demo shows" not in done.err


def test_a_program_that_kept_the_method_as_it_was_still_opens(cli, server, compile_):
    server.script = lambda body: fill(body) if len(body["messages"]) > 1 else oracle(body)
    assert "gain" not in compile_("stance")[1]["scores"]
    assert cli("stance", "rows.jsonl", "--program", "program.json", *server.flags).status == 0


def test_a_compile_goes_on_from_a_program(server, compile_):
    server.script, rows = taught_by_demos, labelled("stance", 36)
    _, first = compile_("stance", "--optimizer", "labeled", rows=rows)
    server.requests.clear()
    flags = ["--program", "program.json", "--optimizer", "calibrate", "--seed", 5, "--no-cache"]
    _, second = compile_("stance", *flags, rows=rows)
    assert (second["stages"], "calibration" in first) == (first["stages"], False)
    assert second["scores"]["after"]["accuracy"]["value"] == 1 > second["scores"]["before"]["accuracy"]["value"]
    assert set(second["training_rows"]) >= set(first["training_rows"])
    assert not {demo["text"] for demo in first["stages"]["label"]["demos"]} & set(
        re.findall("<text>(.*)</text>", "".join(server.prompts))
    )


def test_new_instructions_keep_the_demos_of_the_program_before(server, compile_):
    server.script = learner
    _, first = compile_("stance", "--optimizer", "labeled")
    _, second = compile_("stance", "--program", "program.json", "--optimizer", "gepa")
    assert second["stages"]["label"]["demos"] == first["stages"]["label"]["demos"] != []


def test_rows_that_a_program_learned_from_cannot_show_a_gain(cli, server, compile_):
    compile_("stance", "--optimizer", "labeled", rows=(rows := labelled("stance", 30)))
    aside = re.findall(r"Note (\d+)", "".join(server.prompts[:9]))
    write_rows("old.jsonl", [row for number, row in enumerate(rows) if str(number) not in aside])
    assert cli("compile", "stance", "old.jsonl", "--program", "program.json", *server.flags).refused("new ones")


@pytest.mark.parametrize("leaks", [False, True])
def test_a_teacher_that_always_says_correct_is_shown_the_gold(server, compile_, leaks):
    def script(body):
        if hint := re.search(r"Hint: the right result is (\w+)", prompt_of(body)):
            return fill(body, verdict=hint[1], reasoning="The hint says so." if leaks else "I looked.")
        return oracle(body) if body["messages"][1:] else saying(body, "correct")

    server.script = script
    _, program = compile_("verify", "--method", "cot")
    verdicts = {demo["verdict"] for demo in program["stages"]["reason"]["demos"]}
    assert verdicts == (set() if leaks else {"correct", "incorrect"})
    assert "hint" not in json.dumps(program["stages"]).lower()


@pytest.mark.parametrize("method", ["sqv", "sqv-no-thesis"])
def test_labelled_demos_of_sqv_have_their_trace(server, compile_, method):
    rows = [row | {"rivals": ["Ines", "Note"]} for row in labelled("answer", 24)]
    _, program = compile_("answer", "--method", method, "--optimizer", "labeled", "--demos", 3, rows=rows)
    demos = {demo["answer"]: demo["think"][0]["certainty"] for demo in program["stages"]["reason"]["demos"]}
    assert (demos["Ines"]["evidence"], demos["conflict"]["second_look"]) == (
        '"Ines wrote it."',
        "The last one gives Ines.",
    )
    assert {answer: demo["conclusion"] for answer, demo in demos.items()} == {
        "Ines": '"Ines" and "Ines" agree.',
        "conflict": '"Note" and "Ines" conflict.',
        "unanswerable": "It is unanswerable.",
    }


PLAN = [{"sub_question": "Who wrote it?", "sub_answer": "Ines"}]
WORKED = {"way_of_reasoning": "self-talk", "plan": PLAN, "reasoning": "Compare the names.", "verdict": "neither"}


@pytest.mark.parametrize("stored", [dict, json.dumps])
def test_a_worked_example_is_a_demo_of_each_stage_that_it_completes(compile_, stored):
    rows = [row | {"worked_example": stored(WORKED) if n >= 8 else ""} for n, row in enumerate(labelled("verify", 24))]
    _, program = compile_("verify", "--method", "self-resolve", "--optimizer", "labeled", "--demos", 4, rows=rows)
    demos = {name: stage["demos"] for name, stage in program["stages"].items()}
    assert not demos["select"] and [demo["plan"] for demo in demos["plan"]] == [PLAN] * 4
    assert sorted((demo["reasoning"], demo["verdict"]) for demo in demos["execute"]) == [
        ("Compare the names.", verdict) for verdict in ("correct", "correct", "incorrect", "incorrect")
    ]


@pytest.mark.parametrize(
    ("worked", "said"),
    [
        ("Compare the names.", "its worked_example cannot be read"),
        (WORKED | {"plan": [{"sub_question": "Who?"}]}, "worked_example.plan.0.sub_answer: Field required"),
    ],
)
def test_a_bad_worked_example_is_refused_before_any_call(cli, server, worked, said):
    rows = labelled("verify", 60)
    write_rows("rows.jsonl", [*rows[:-1], rows[-1] | {"worked_example": worked}])
    done = cli("compile", "verify", "rows.jsonl", "--method", "self-resolve", "-o", "out.json", *server.flags)
    assert (done.status, said in " ".join(done.err.split()), server.requests) == (2, True, [])


@pytest.fixture
def reader(monkeypatch):
    """In the place of `grounded`: it reads the cue, is unsure of every tenth row, and doubts what says "never"."""

    class Stand:
        def __init__(self, job, settings):
            self.job, self.settings = job, settings

        def in_order(self, items):
            return [self.result(number, item.row.columns) for number, item in enumerate(items)]

        def result(self, number, row):
            said = row.get("text") or row["answer"]
            reason = "unsupported" if "never" in said else None
            claim = Claim(start=0, end=1, statement=said, score=0.5, verdict="correct", reason=reason, evidence=[])
            verdict = label_of({"messages": [{"content": said}]})
            return Result(input=row, verdict=verdict, confidence=0.9 if number % 10 else 0.5, claims=[claim])

    monkeypatch.setattr("veridic.train.compile.reader_judge.Runner", Stand)


def test_the_reader_labels_rows_that_have_no_gold(cli, server, compile_, reader):
    server.script, rows = learner, [row | {"label": None} for row in labelled("stance", 40)]
    assert compile_("stance", rows=rows)[0].refused("no labelled rows")
    assert (
        "Nothing was run"
        in cli("compile", "stance", "rows.jsonl", "--teacher", "grounded", "--dry-run", *server.flags).out
    )
    done, program = compile_("stance", "--teacher", "grounded", rows=rows)
    assert "labelled 36 of 40" in done.err and "against grounded's own verdicts" in program["warnings"][-1]
    assert program["scores"]["after"]["accuracy"]["value"] == 1


def test_the_users_own_labels_are_the_test_where_there_are_enough(server, compile_, reader):
    server.script, rows = learner, labelled("stance", 70)
    done, _ = compile_("stance", "--teacher", "grounded", rows=rows[:30] + [row | {"label": ""} for row in rows[30:]])
    assert "labelled 36 of 40" in done.err and "own verdicts" not in done.err


def test_the_reader_is_the_judge_of_hallucination(server, compile_, reader):
    def script(body):
        lies = len(body["messages"]) == 1 and int(re.search(r"Note (\d+)", prompt_of(body))[1]) % 4 < 2
        return fill(body, reasoning=f"Ines {'never ' * lies}wrote that.", verdict=label_of(body))

    server.script = script
    _, program = compile_("verify", "--method", "cot", "--metric", "hallucination", rows=labelled("verify", 36))
    assert {demo["reasoning"] for demo in program["stages"]["reason"]["demos"]} == {"Ines wrote that."}
    before, after = (program["scores"][side]["unsupported_statements"]["value"] for side in ("before", "after"))
    assert before > after == 0


def test_weights_are_not_trained_on_a_server(server, compile_):
    assert compile_("stance", "--optimizer", "better-together")[0].refused("in this process")
    assert (server.requests, Path("program-student").exists()) == ([], False)
