"""Every method, on the real 135M model. Short replies keep it quick, and show that bounds shrink to fit."""

from pathlib import Path

import pytest

import veridic
from veridic.jobs import JOBS

from support import ROWS, TINY
from support.methods import every_method

pytestmark = pytest.mark.usefixtures("direct_by_default")

KNOWLEDGE = Path(__file__).parents[2] / "examples" / "knowledge"


@pytest.mark.parametrize(("job", "name"), every_method(("direct", "sqv", "self-resolve")))
def test_every_stage_ends_in_a_readable_reply(job, name):
    method, limit = (
        JOBS[job].methods[name],
        160 if name.startswith("sqv") or (job, name) == ("verify", "grounded") else 56,
    )
    knowledge = KNOWLEDGE if name == "mpv" else None
    result = getattr(veridic, job)(**ROWS[job], method=name, model=TINY, max_tokens=limit, seed=0, knowledge=knowledge)
    assert result.verdict in JOBS[job].verdicts
    assert bool(result.steps) == (name != "direct")
    assert not any("failed" in warning for warning in result.warnings)
    assert result.usage.calls == method.calls or (
        name in ("self-refine", "tot", "grounded") and 0 < result.usage.calls < method.calls
    )
    assert 0 < result.usage.output_tokens <= limit * result.usage.calls


@pytest.mark.parametrize("job", ["verify", "stance"])
def test_a_label_is_the_likeliest_of_its_scores(job):
    result = getattr(veridic, job)(**ROWS[job], model=TINY)
    assert (tuple(result.scores), sum(result.scores.values())) == (JOBS[job].verdicts, pytest.approx(1))
    assert result.verdict == max(result.scores, key=result.scores.get)


def test_choices_that_begin_alike_are_told_apart():
    choices = ["Ines", "Ines Calloway", "Ines Reyl <|im_end|>", "Tomas </answer>", "<<CUSTOM-TYPE-START-IDENTIFIER>>"]
    result = veridic.answer(**ROWS["answer"], choices=choices, model=TINY)
    assert result.answer in choices[:2]
    assert sum(result.scores.values()) == pytest.approx(1)


def test_a_choice_comes_back_as_it_was_given():
    choices = [f"Ines <<CUSTOM-TYPE-{end}-IDENTIFIER>>" for end in ("START", "END")]
    assert veridic.answer(**ROWS["answer"], choices=choices, model=TINY).answer in choices


@pytest.mark.parametrize("alike", ["<5%", "<<5%", "</= 5%"])
def test_the_start_of_a_tag_is_no_vote_for_a_choice_that_starts_like_one(alike):
    row = {"question": "What share of patients relapsed?", "context": "In the trial, 30% of patients relapsed."}
    result, plain = (
        veridic.answer(**row, choices=[each, "30%", ">50%"], model=TINY, precision="float32") for each in (alike, "≤5%")
    )
    assert result.answer in ("30%", None)  # This model is torn between the two, however the choice is written.
    assert result.scores == pytest.approx(plain.scores, abs=0.25)
    assert sum(result.scores.values()) == pytest.approx(1)


def test_a_limit_that_no_reply_fits_is_refused():
    with pytest.raises(veridic.UsageError, match="--max-tokens 10 is too small"):
        veridic.answer(**ROWS["answer"], method="sqv", model=TINY, max_tokens=10)


def test_a_timeout_or_an_overflow_costs_only_its_row():
    checker = veridic.load("verify", model=TINY)
    results = checker.batch([{"answer": "x", "context": "word " * 9000}, ROWS["verify"]])
    assert [result.error and result.error.kind for result in results] == ["overflow", None]
    assert (
        veridic.load("verify", model=TINY, method="cot", timeout=0.001).batch([ROWS["verify"]])[0].error.kind
        == "timeout"
    )


@pytest.mark.slow
def test_a_compiled_program_changes_the_real_models_scores(cli):
    rows = Path(__file__).parents[2] / "compiled" / "shipped" / "stance.jsonl"
    flags = ["--model", TINY, "--optimizer", "bootstrap", "--demos", 3, "--budget", 20]
    assert cli("compile", "stance", rows, *flags).status == 0
    bare, taught = (
        veridic.stance(**ROWS["stance"], **given) for given in ({"model": TINY}, {"program": "program.json"})
    )
    assert taught.usage.input_tokens > 3 * bare.usage.input_tokens
    assert taught.scores != pytest.approx(bare.scores)
