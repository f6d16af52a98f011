"""A model's lean to one label is taken out with no labelled rows, and a capable model is left as it is."""

import math

import pytest

import veridic
from veridic.batch.rows import Row, items_of
from veridic.batch.runner import Runner
from veridic.jobs import JOBS
from veridic.settings import Settings
from veridic.signatures import anchors
from veridic.train.distill.teachers import calls_in, recording

from support.labelled import labelled, leaning, scored
from support.server import failure, fill, prompt_of

SCORED = [(job, name) for job in ("verify", "stance") for name in JOBS[job].methods if name != "grounded"]


@pytest.mark.parametrize(("job", "method"), SCORED)
def test_every_method_loses_the_lean(server, job, method, monkeypatch):
    monkeypatch.setattr("dspy.predict.predict.logger.warning", pytest.fail)  # As for an anchor of the wrong type.
    server.script, rows = leaning, labelled(job, 3)
    results = veridic.load(job, method=method, **server.options).batch(rows)
    assert [result.verdict for result in results] == [row["label"] for row in rows]
    raw = veridic.load(job, method=method, calibrated=False, **server.options).batch(rows)
    assert {result.verdict for result in raw} == {JOBS[job].verdicts[0]}


def test_it_is_measured_once_and_is_no_rows_cost(server):
    server.script = leaning
    results = veridic.load("stance", cache=False, **server.options).batch(labelled("stance", 20))
    assert ({result.usage.calls for result in results}, len(server.requests)) == ({1}, 20 + len(anchors.STANCE))


def test_a_student_keeps_the_lean_that_it_learned(server):
    server.script, server.models = leaning, ["mine"]
    checker = veridic.load("verify", base_url=server.url, adapter="mine")
    assert (checker.batch(labelled("verify", 2))[1].verdict, len(server.requests)) == ("correct", 2)


def test_a_teachers_verdict_stays_the_one_that_it_reasoned_to(server):
    server.script, rows = leaning, labelled("verify", 2)
    teacher = recording(Runner(JOBS["verify"], Settings.checked(method="cot", **server.options)), rows, hint=False)
    traces = teacher.in_order(items_of(map(Row, rows), JOBS["verify"].inputs))
    assert [trace.verdict for trace in traces] == [calls_in(trace)[0].outputs["verdict"] for trace in traces]


def test_a_server_without_scores_is_not_asked_for_it(server):
    veridic.stance(text="Keep it.", target="the charge", **server.options)
    assert len(server.requests) == 1


@pytest.mark.parametrize("doubt", [1e-2, 1e-9])
def test_a_capable_models_scores_stay_as_they_are(server, doubt):
    def capable(body):
        known = (gold for row, gold in anchors.STANCE if row["text"] in prompt_of(body))
        if gold := next(known, None):
            return scored(body, {label: 1 if label == gold else doubt for label in JOBS["stance"].verdicts})
        return scored(body, {"favor": 0.3, "against": 0.2, "neutral": 0.5})

    server.script = capable
    result = veridic.stance(text="Keep it.", target="the charge", **server.options)
    assert result.scores == pytest.approx({"favor": 0.3, "against": 0.2, "neutral": 0.5})


def test_a_passing_fault_fails_the_row_and_is_not_remembered(server, no_waits):
    server.script = lambda body: leaning(body) if "cue-" in prompt_of(body) else failure(500, "busy")
    checker, rows = veridic.load("verify", **server.options), labelled("verify", 2)[1:]
    assert checker.batch(rows)[0].error.kind == "server"
    server.script = leaning
    assert checker.batch(rows)[0].verdict == "incorrect"


def test_without_scores_on_the_anchors_the_models_own_stand(server):
    server.script = lambda body: leaning(body) if "cue-" in prompt_of(body) else fill(body)
    assert veridic.load("verify", **server.options).batch(labelled("verify", 2))[1].verdict == "correct"


def test_votes_keep_their_probabilities_for_a_calibration(server):
    server.script = leaning
    result = veridic.load("verify", method="self-resolve", calibrated=False, **server.options)(
        **labelled("verify", 2)[1]
    )
    assert result.scores == {"correct": 1, "incorrect": 0}
    assert result.steps[-1].values == pytest.approx({"correct": math.log(10 / 12), "incorrect": math.log(2 / 12)})
