"""The optimizer `calibrate`, on a scripted model that knows the label and leans to one verdict all the same."""

import json
import math
import random
from pathlib import Path

import dspy
import pytest

import veridic
from veridic.programs.calibration import Calibration
from veridic.programs.stance.direct import DirectStance
from veridic.train.calibrating import fitted

from support import labelled as labelled_rows
from support.labelled import labelled, oracle
from support.server import prompt_of

CALIBRATE = ["--optimizer", "calibrate"]


def leaning(body):
    """Only on the user's kind of row, so that nothing but a calibration can take it out."""
    return labelled_rows.leaning(body, lean=10 if "cue-" in prompt_of(body) else 1)


@pytest.fixture
def calibrated(server, compile_):
    server.script = leaning
    return compile_("stance", *CALIBRATE, rows=labelled("stance", 60))[1]


@pytest.mark.parametrize("job", ["verify", "stance"])
def test_a_lean_is_removed_at_one_call_a_row(cli, server, compile_, job):
    server.script = leaning
    _, program = compile_(job, *CALIBRATE, rows=labelled(job, 60))
    before, after = (program["scores"][side]["accuracy"]["value"] for side in ("before", "after"))
    assert (before <= 0.5, after, program["warnings"], len(server.requests)) == (True, 1, [], 60 + 12)
    for row in cli(job, "rows.jsonl", "--program", "program.json", *server.flags).rows:
        assert row["verdict"] == row["input"]["label"] == max(row["scores"], key=row["scores"].get)
        assert 0.8 < row["confidence"] < 1
        assert row["steps"][-1]["values"].keys() == row["scores"].keys()


def test_demos_that_do_not_move_a_leaning_model_point_to_it(server, compile_):
    server.script = leaning
    assert "Try --optimizer calibrate" in compile_("stance", "--optimizer", "labeled")[0].err


def test_a_confidence_is_as_often_right_as_it_says_on_new_rows():
    draw, calibration = random.Random(0), Calibration(["yes", "no"], ["signal", "noise"])
    labels = draw.choices(["yes", "no"], [4, 1], k=4000)
    signals = [{"signal": draw.gauss(7 + 1.5 * (label == "yes"), 1), "noise": draw.random()} for label in labels]
    calibration.fit = fitted(calibration, signals[:1000], labels[:1000], 0).fit
    stated = []
    for values, label in zip(signals[1000:], labels[1000:], strict=True):
        scores = calibration.scores(values)
        verdict = max(scores, key=scores.get)
        stated.append((calibration.confidence(verdict, scores, values), verdict == label, label))
    stated.sort()
    for third in (stated[:1000], stated[1000:2000], stated[2000:]):
        assert sum(said - right for said, right, _ in third) / 1000 == pytest.approx(0, abs=0.05)
    rare = [right for _, right, label in stated if label == "no"]
    assert sum(rare) / len(rare) > 0.7


def test_it_holds_only_for_its_own_model(cli, server, calibrated):
    server.models.append("other")
    command = ["stance", "rows.jsonl", "--program", "program.json", "--base-url", server.url, "--model", "other"]
    done = cli(*command)
    assert {(row["verdict"], row["confidence"]) for row in done.rows} == {("favor", None)}
    assert "calibration is not used" in done.err


def test_a_reply_without_scores_keeps_its_verdict_and_says_so(server, calibrated):
    server.say("neutral")
    result = veridic.stance(text="New.", target="trees", program="program.json", **server.options)
    assert (result.verdict, result.confidence, "not applied" in result.warnings[0]) == ("neutral", None, True)


@pytest.mark.parametrize(("model", "holds"), [("openai/scripted", True), ("openai/other", False)])
@pytest.mark.parametrize("is_set", [False, True])
def test_in_a_users_program_it_holds_only_on_its_own_model(calibrated, model, holds, is_set):
    program, lm = veridic.load_program("program.json").deepcopy(), dspy.LM(model)
    program.set_lm(lm if is_set else None)
    with dspy.context(lm=None if is_set else lm):
        assert bool(program.calibration.scores(dict.fromkeys(program.calibration.signals, -1.0))) == holds


def test_a_calibration_is_not_applied_to_another_lm(caplog, calibrated):
    program = veridic.load_program("program.json")
    with dspy.context(lm=dspy.LM("openai/mine")):
        assert program.calibration.scores(dict.fromkeys(program.calibration.signals, 0.0)) is None
    assert "not used on openai/mine" in caplog.text


def test_it_saves_with_dspy_and_is_exported(cli, calibrated):
    veridic.load_program("program.json").save("state.json")
    program = DirectStance()
    program.load("state.json")
    assert program.calibration.fit.model_dump() == calibrated["calibration"]
    assert program.reset_copy().calibration.fit is None
    stage = json.loads(Path(cli("export", "program.json", "-o", "out").out.strip()).read_text())
    assert stage["flow"]["tables"]["calibration"] == calibrated["calibration"]


def test_a_run_does_not_resume_under_another_calibration(cli, server, calibrated):
    command = ["stance", "rows.jsonl", "-o", "out.jsonl", "--program", "program.json", *server.flags]
    assert cli(*command, "--limit", 2).status == 0
    calibrated["calibration"]["scores"]["favor"]["offset"] += 1
    Path("program.json").write_text(json.dumps(calibrated))
    assert cli(*command).refused("program")


@pytest.mark.parametrize(
    "damage",
    [
        lambda fit: fit["scores"].pop("favor"),
        lambda fit: fit["scores"]["favor"]["weights"].update(mood=1),
        lambda fit: fit["confidence"]["favor"].update(offset=math.nan),
    ],
)
def test_a_damaged_calibration_is_refused(cli, server, calibrated, damage):
    damage(calibrated["calibration"])
    Path("program.json").write_text(json.dumps(calibrated))
    assert cli("stance", "rows.jsonl", "--program", "program.json", *server.flags).refused("damaged", "calibration")


def test_the_least_budget_is_enough(server, compile_):
    server.script, rows = leaning, labelled("stance", 90, ["favor"] * 16 + ["against", "neutral"])
    assert compile_("stance", *CALIBRATE, "--budget", 31, rows=rows)[0].refused("needs 32")
    _, program = compile_("stance", *CALIBRATE, "--budget", 32, rows=rows)
    assert (program["optimizer"]["calls"], "no room" in program["warnings"][-1]) == (32, True)


@pytest.mark.parametrize(
    ("job", "flags", "labels", "words"),
    [
        ("answer", [], None, "no scores to calibrate"),
        ("stance", ["--demos", 3], None, "Drop --demos"),
        ("stance", [], ["favor", "against"], "neutral has 0"),
        ("stance", [], None, "no log-probabilities"),
    ],
)
def test_what_cannot_be_calibrated_is_refused(server, compile_, job, flags, labels, words):
    server.script = oracle
    done, _ = compile_(job, *CALIBRATE, *flags, rows=labelled(job, 24, labels))
    assert (done.status, words in done.err, Path("program.json").exists()) == (2, True, False)


def test_a_wrong_answer_lowers_the_confidence_and_leaves_the_scores():
    draw, calibration = random.Random(0), Calibration(["yes", "no"], ["signal"])
    labels = ["yes", "no"] * 100 + ["yes"] * 100
    signals = [{"signal": draw.gauss(3 * (label == "yes"), 1)} for label in labels]
    without = fitted(calibration, signals[:200], labels[:200], 0).fit
    fit = fitted(calibration, signals, labels, 0, winnable=[True] * 200 + [False] * 100).fit
    assert fit.scores == without.scores
    clear = {"margin": 3, "signal": 3}
    assert fit.confidence["yes"].at(clear) < without.confidence["yes"].at(clear) - 1
