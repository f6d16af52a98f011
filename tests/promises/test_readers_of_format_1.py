"""Programs and students of `grounded`, made when each of its stages had a specialist. Their rows are model-written."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

import veridic
from veridic.jobs import JOBS

from support import CONTEXT, ROWS
from support.commands import read_rows

V1 = Path(__file__).parent / "v1"
ROW = {"answer": "The Orvane footbridge opened in 1913.", "context": CONTEXT}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def stored(tmp_path, cli):
    shutil.copytree(V1, tmp_path, dirs_exist_ok=True)
    yield
    assert contents(V1).items() <= contents(tmp_path).items()


def command_in(warning):
    return shlex.split(warning.partition("anew with: veridic ")[2])


OWN_WEIGHTS = [each for each in read_rows(V1 / "stance-scores.jsonl") if "adapter" in each["options"]]


@pytest.mark.parametrize("then", OWN_WEIGHTS, ids=lambda then: str(then["options"]))
def test_a_student_of_stance_and_its_base_give_the_scores_that_they_gave(then):
    now = veridic.stance(**then["row"], **then["options"], precision="float32")
    assert (now.scores, now.warnings) == (pytest.approx(then["scores"], abs=1e-3), [])
    assert now.confidence == pytest.approx(then["confidence"], abs=1e-3)


def test_a_calibration_of_the_old_signals_gives_way_to_the_shipped_one(cli):
    result = veridic.verify(**ROW, program="verify-calibration.json")
    (warning,) = result.warnings
    assert "without its calibration" in warning and result.confidence == veridic.verify(**ROW).confidence
    assert cli(*["answers.jsonl" if word == "ROWS" else word for word in command_in(warning)]).status == 0
    anew = veridic.verify(**ROW, program="verify-calibration-new.json")
    assert (anew.verdict, anew.warnings) == ("incorrect", []) and anew.confidence != result.confidence


@pytest.mark.parametrize("job", ["answer", "stance"])
def test_a_calibration_of_the_old_weights_gives_way_to_the_shipped_one(job):
    run = getattr(veridic, job)
    result = run(**ROWS[job], program=f"{job}-calibration.json")
    (warning,) = result.warnings
    assert "without its calibration" in warning and command_in(warning)[:2] == ["compile", job]
    assert result.confidence == run(**ROWS[job]).confidence


def test_the_reader_runs_in_place_of_a_student_of_a_specialist_of_answer():
    manifest = Path(shutil.copytree("verify-student", "finder"), "veridic.json")
    was = {"job": "answer", "model": {"name": "deepset/roberta-base-squad2", "runs": "here"}}
    manifest.write_text(
        json.dumps(json.loads(manifest.read_text()) | was | {"stages": ["passage, question -> phrase"]})
    )
    result = veridic.answer(**ROWS["answer"], adapter="finder")
    assert command_in(*result.warnings)[:2] == ["distill", "answer"]
    assert result.scores == veridic.answer(**ROWS["answer"]).scores


@pytest.mark.slow
def test_a_student_of_a_deleted_reader_is_made_anew_from_its_own_rows(cli):
    result = veridic.verify(**ROW, adapter="verify-student")
    (warning,) = result.warnings
    assert "no longer has" in warning and result.scores == veridic.verify(**ROW).scores
    assert cli(*command_in(warning), "--epochs", 1).status == 0
    anew = veridic.verify(**ROW, adapter="verify-student-new")
    assert ["1913" in each.text for each in anew.findings] == [True] and anew.steps != result.steps


def test_a_chat_program_keeps_the_stages_that_are_left(server):
    program = json.loads(Path("verify-demos.json").read_text())
    program["stages"]["relevance"]["instructions"] = "Mine."
    Path("edited.json").write_text(json.dumps(program))
    module = veridic.load_program("edited.json")
    assert isinstance(module, JOBS["verify"].methods["grounded"].program)
    assert (module.relevance.signature.instructions, module.check.demos) == ("Mine.", [])
    (warning,) = veridic.verify(**ROW, program="edited.json", **server.options).warnings
    assert "its prompts for judge" in warning and "--base-url URL" in warning
