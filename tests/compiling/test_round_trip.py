"""From DSPy to Veridic and back: an LM as the model, a saved module as the program, and a file for a batch."""

from pathlib import Path

import dspy
import pytest

import veridic
from veridic.jobs import JOBS
from veridic.models.prompts.adapter import CompactAdapter
from veridic.programs.stance.cot import CotStance
from veridic.programs.verify.direct import DirectVerify

from support.commands import read_rows, write_rows
from support.labelled import labelled, leaning, oracle
from support.server import failure


@pytest.fixture
def lm(server):
    return dspy.LM("hosted_vllm/scripted", api_base=server.url, api_key="my-key", cache=False)


def test_a_dspy_lm_is_a_model(server, lm):
    server.script, rows = leaning, labelled("stance", 3)
    results = veridic.load("stance", model=lm).batch(rows)
    assert [result.verdict for result in results] == [row["label"] for row in rows]
    assert set(server.keys) == {"Bearer my-key"}
    assert "my-key" not in results[0].model_dump_json()


def test_its_votes_are_separate_samples_even_with_dspys_cache(server, lm):
    result = veridic.verify(answer="Old.", context="It is old.", method="self-check", model=lm.copy(cache=True))
    assert (result.usage.calls, len(server.requests)) == (20, 20)


def test_two_lms_of_one_name_do_not_share_replies(server, lm):
    for label in ("favor", "against"):
        server.say(label)
        assert veridic.stance(text="Keep it.", target="trees", model=lm).verdict == label


def test_its_faults_are_veridics_errors(server, lm, no_waits):
    server.say(failure(401, "Bad key"))
    with pytest.raises(veridic.UsageError, match="LM that you gave"):
        veridic.stance(text="Keep it.", target="trees", model=lm)
    server.say(failure(500, "busy"))
    assert veridic.load("stance", model=lm).batch(labelled("stance", 1))[0].error.kind == "server"
    with pytest.raises(veridic.UsageError, match="Drop base_url"):
        veridic.load("stance", model=lm, base_url=server.url)


@pytest.fixture
def saved(cli, server, lm, capsys):
    """A module that DSPy's own optimizer compiled, with its LM in the file."""
    server.script = oracle
    examples = [dspy.Example(row).with_inputs("text", "target") for row in labelled("stance", 3)]
    with dspy.context(lm=lm, adapter=CompactAdapter()):
        optimizer = dspy.BootstrapFewShot(lambda gold, pred, trace: gold.label == pred.verdict, max_labeled_demos=0)
        program = optimizer.compile(CotStance(), trainset=examples)
    program.reason.signature = program.reason.signature.with_instructions("Read the cue.")
    program.set_lm(dspy.LM("openai/elsewhere", api_base="http://127.0.0.1:9/v1"))
    program.save("mine.json")
    write_rows("rows.jsonl", labelled("stance", 6))
    server.requests.clear()
    capsys.readouterr()


def test_a_saved_module_runs_is_scored_and_is_exported(cli, server, saved):
    done = cli("stance", "rows.jsonl", "--program", "mine.json", *server.flags)
    assert {(row["method"], tuple(row["warnings"])) for row in done.rows} == {("cot", ())}
    assert all(len(body["messages"]) == 7 for body in server.requests) and "Read the cue." in server.prompts[0]
    assert cli("eval", "rows.jsonl", "--program", "mine.json", *server.flags, "--no-trajectory").status == 0
    assert (
        "Demos added: 3"
        in Path(cli("export", "mine.json", "--format", "markdown", "-o", "out").out.strip()).read_text()
    )
    assert veridic.load_program("mine.json").reason.lm is None


@pytest.mark.parametrize(("job", "method"), [(job.name, name) for job in JOBS.values() for name in job.methods])
def test_every_saved_method_is_known_again(tmp_path, job, method):
    from veridic.compiled.loading import open_program

    JOBS[job].methods[method].build().save(tmp_path / "state.json")
    program = open_program(tmp_path / "state.json", method)
    assert (program.job, program.method) == (job, method)


def test_labelled_rows_as_demos_are_read_as_dspy_shows_them(cli, caplog):
    rows = [{"context": "It is old.", "given_answer": "Old.", "verdict": "correct"}, {"answer": "x", "label": "y"}]
    dspy.LabeledFewShot().compile(DirectVerify(), trainset=[dspy.Example(row) for row in rows]).save("mine.json")
    assert veridic.load_program("mine.json").judge.demos == [rows[0] | {"context": ["It is old."]}]
    assert "1 demos of judge" in caplog.text


def test_other_modules_and_pickles_are_refused(cli, capsys):
    dspy.ChainOfThought("question -> answer").save("other.json")
    assert cli("export", "other.json", "-o", "out").refused("no method's")
    DirectVerify().save("mine.pkl")
    capsys.readouterr()
    assert cli("export", "mine.pkl", "-o", "out").refused("pickle")


@pytest.mark.parametrize("source", ["stance-fewshot", "answer-fewshot", "verify-fewshot"])
def test_a_batch_file_has_the_very_requests_of_a_run(cli, server, source):
    job = source.partition("-")[0]
    write_rows("rows.jsonl", [row | {"choices": ["Ines", "Tom"]} for row in labelled(job, 3)])
    cli(job, "rows.jsonl", "--program", source, *server.flags, "--concurrency", 1)
    done = cli("export", source, "--format", "openai-batch", "--rows", "rows.jsonl", "--model", "m", "-o", "out")
    lines = read_rows(done.out.strip())
    assert [(line["custom_id"], line["method"], line["url"], line["body"]["model"]) for line in lines] == [
        (f"row-{number}", "POST", "/v1/chat/completions", "m") for number in (1, 2, 3)
    ]
    assert [line["body"]["messages"] for line in lines] == [body["messages"] for body in server.requests]


def test_a_large_batch_is_split_and_each_target_has_its_request(cli, monkeypatch):
    monkeypatch.setattr("veridic.batch.openai_batch.MOST_REQUESTS", 2)
    write_rows("rows.jsonl", [{"text": "Keep it.", "target": ["trees", "cars", "buses"]}])
    flags = ["--format", "openai-batch", "--rows", "rows.jsonl", "-o", "out"]
    paths = cli("export", "stance", "--method", "cot", "--model", "m", *flags).out.split()
    assert [[line["custom_id"] for line in read_rows(path)] for path in paths] == [
        ["row-1", "row-1-target-2"],
        ["row-1-target-3"],
    ]
    assert cli("export", "stance", "--method", "mpv", "--model", "m", *flags).refused("one call a row")
    assert cli("export", "stance", "--method", "cot", *flags).refused("--model")
    assert cli("export", "stance", *flags[2:]).refused("go together")
