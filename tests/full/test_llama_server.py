"""Constraints and scores against a real `llama-server`, with the 135M model. `LLAMA` names what make built."""

import os
from pathlib import Path

import pytest
import torch

import veridic
from benchmarks.speed.llama import llama_server

from support import ROWS, TINY


@pytest.fixture(scope="module")
def served():
    with llama_server(Path(os.environ.get("LLAMA", "build/llama")).resolve(), TINY, torch.float32, 8, 8192) as url:
        yield {"base_url": url, "seed": 0}


@pytest.mark.parametrize("job", ["verify", "stance"])
def test_a_labels_scores_are_those_of_the_same_model_in_this_process(served, job):
    there = veridic.load(job, method="direct", calibrated=False, **served)(**ROWS[job])
    here = veridic.load(job, method="direct", calibrated=False, model=TINY, precision="float32")(**ROWS[job])
    assert there.scores == pytest.approx(here.scores, abs=0.15) and there.warnings == []


@pytest.mark.parametrize(("job", "method"), [("answer", "sqv"), ("verify", "decomposition"), ("stance", "cot")])
def test_the_grammar_holds_a_model_that_cannot_keep_the_form_alone(served, job, method):
    options = {"method": method, "calibrated": False, **served}
    (held,) = veridic.load(job, max_tokens=2500, **options).batch([ROWS[job]])
    (free,) = veridic.load(job, max_tokens=300, constrained=False, **options).batch([ROWS[job]])
    assert held.verdict and held.steps and not any("form" in warning for warning in held.warnings)
    assert free.error or not free.steps


def test_an_answer_is_one_of_the_users_options(served):
    choices = ['Inès "Cal" \\ Calloway', "Tomas (Reyl) | jr"]
    result = veridic.answer(**ROWS["answer"], choices=choices, method="direct", **served)
    assert result.answer in choices or result.verdict in ("unanswerable", "conflict")


def test_a_prompt_beyond_its_window_is_an_overflow(served):
    (result,) = veridic.load("verify", method="direct", **served).batch([{"answer": "x", "context": "rain " * 9000}])
    assert result.error.kind == "overflow"
