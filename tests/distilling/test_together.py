"""`better-together`, on a tiny model that really trains."""

import json
from pathlib import Path

import dspy
import pytest

from veridic.compiled.student import student_in
from veridic.errors import UsageError
from veridic.train.compile.ranking import Ranking, Rated

from support.commands import write_rows
from support.labelled import labelled


@pytest.fixture
def together(cli, chat):
    write_rows("rows.jsonl", labelled("stance", 30))
    flags = ["--model", chat, "--optimizer", "better-together", "--demos", 3, "--budget", 110]
    return lambda *more: cli("compile", "stance", "rows.jsonl", "--method", "direct", *flags, *more)


@pytest.mark.parametrize("student_wins", [True, False])
def test_the_program_names_the_student_only_if_that_did_best(cli, together, monkeypatch, student_wins):
    def rated(self, program):
        is_student = "adapter" in dspy.settings.lm.engine.identity
        return Rated(program, 0.1 * len(program.label.demos) + 0.5 * (is_student == student_wins))

    monkeypatch.setattr(Ranking, "_rated", rated)
    monkeypatch.setattr("veridic.train.compile.pipeline.compare", lambda *_: [type("Even", (), {"difference": None})])
    done, program = together(), json.loads(Path("program.json").read_text())
    assert ("adapter" in program["model"], "--adapter program-student" in done.err) == (student_wins, student_wins)
    assert len(program["stages"]["label"]["demos"]) == 3
    assert set(student_in("program-student").training_rows) < set(program["training_rows"])
    ran = cli(*done.err.rpartition("Use it with: veridic ")[2].split(), "rows.jsonl", "--limit", 1)
    assert (ran.status, ran.rows[0]["warnings"]) == (0, [])
    assert together().refused("program-student", "--force")


def test_a_failure_of_the_training_ends_the_compile(together, monkeypatch):
    def fail(*_):
        raise UsageError("No memory.")

    monkeypatch.setattr("veridic.train.compile.better_together.distill", fail)
    done = together()
    assert (done.status, "No memory." in done.err, Path("program.json").exists()) == (2, True, False)
