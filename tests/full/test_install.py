"""Veridic as a stranger installs it: outside the checkout, without extras, and then offline.

Each of the two ways takes another end of the Pythons that we declare, which must be on PATH as `python3.N`.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from veridic.jobs import JOBS
from veridic.models.weights.hub import ModelFiles

from support import TINY

ROOT = Path(__file__).parents[2]
OLDEST, *_, NEWEST = re.findall(r"Python :: (3\.\d+)", (ROOT / "pyproject.toml").read_text())
MILL = "The mill at Orvane was built in 1871 by Ines Calloway."


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture(scope="module", params=[("git", OLDEST), ("wheel", NEWEST)], ids="-".join)
def veridic(request, tmp_path_factory):
    """Runs the installed command in a folder whose own modules have the names of ours."""
    (source, version), home = request.param, tmp_path_factory.mktemp("installed")
    call(f"python{version}", "-m", "venv", home / "env")
    pip, wanted = [home / "env/bin/pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        call("git", "clone", "--quiet", ROOT, home / "clone")
        call(*pip, "wheel", "--no-deps", "-w", home, home / "clone")
        (wanted,) = home.glob("*.whl")
    call(*pip, "install", "--no-compile", "-c", ROOT / "constraints.txt", wanted)
    (work := home / "work").mkdir()
    for name in ("train", "metrics", "eval", "programs"):
        (work / f"{name}.py").write_text("raise SystemExit('The wrong module was imported.')")
    shutil.copy(ROOT / "compiled/shipped/stance.jsonl", work)
    for model in {TINY, *(job.methods["grounded"].reader for job in JOBS.values())}:
        ModelFiles(model).with_weights()
    offline = {"HF_HUB_OFFLINE": "1", "VERIDIC_HOME": str(home / "cache"), "PYTHONPATH": str(work)}

    def run(*words, status=0, **variables):
        environment = os.environ | offline | variables
        done = subprocess.run([home / "env/bin/veridic", *words], cwd=work, env=environment, capture_output=True)
        assert done.returncode == status, done.stderr.decode()
        return (done.stderr if status else done.stdout).decode()

    run.folder = work
    yield run
    shutil.rmtree(home / "env")


@pytest.mark.parametrize(
    ("words", "verdict"),
    [
        (["answer", "-q", "Who built the mill?", "-c", MILL], "answered"),
        (["verify", "-a", "The mill was built in 1817.", "-c", MILL], "incorrect"),
        (["stance", "-t", "Scrap the toll, it is robbery.", "--target", "the toll"], "against"),
    ],
)
def test_each_job_runs_with_its_shipped_calibration(veridic, words, verdict):
    result = json.loads(veridic(*words, "--json"))
    assert result["verdict"] == verdict and 0 < result["confidence"] < 1


def test_a_program_is_compiled_evaluated_and_exported(veridic):
    method = ["--method", "direct", "--model", TINY]
    veridic("compile", "stance", "stance.jsonl", *method, "--optimizer", "labeled", "--demos", "3", "-o", "ours.json")
    assert "macro F1" in veridic("eval", "sample-stance", "--program", "ours.json", "--limit", "3", "-o", "run")
    veridic("export", "ours.json", "--format", "markdown", "-o", "prompts")
    assert (veridic.folder / "run/report.html").exists() and list(veridic.folder.glob("prompts/*.md"))


def test_a_student_is_distilled_and_used(veridic):
    small = ["--student", TINY, "--epochs", "1", "--layers", "2", "--aside", "0"]
    veridic("distill", "stance", "stance.jsonl", *small, "-o", "student")
    assert json.loads(veridic("stance", "-t", "Yes!", "--target", "trams", "--adapter", "student", "--json"))["scores"]


def test_a_missing_extra_or_model_says_what_to_fetch(veridic, tmp_path):
    grpo = ["distill", "stance", "stance.jsonl", "--student", TINY, "--grpo-steps", "1", "-o", "other"]
    assert "pip install 'veridic[server]'" in veridic("serve", status=2)
    assert "pip install 'veridic[grpo]'" in veridic(*grpo, status=2)
    assert "hf download" in veridic("verify", "-a", "It is old.", "-c", MILL, status=2, HF_HUB_CACHE=str(tmp_path))
