"""What an earlier release stored opens whole. Each folder has a file of each format, made by support/stored.py."""

import json
import shutil
from pathlib import Path

import pytest

import veridic
from veridic.evidence.index import Index

from support import CONTEXT, TINY
from support.commands import read_rows
from support.labelled import oracle
from support.sheets import lines_of, relabel

VERDICTS = ["favor", "against", "neutral", "favor"]


@pytest.fixture(autouse=True, params=["v1", "v2"])
def stored(request, tmp_path, cli):
    shutil.copytree(Path(__file__).parent / request.param, tmp_path, dirs_exist_ok=True)


def first_request():
    return read_rows("student/work/chat.jsonl")[0]["messages"][0]["content"].partition("\n\n")[2]


def holds(now, then):
    """Whether `now` has all that `then` had."""
    if isinstance(then, dict):
        return all(key in now and holds(now[key], value) for key, value in then.items())
    return len(now) == len(then) and all(map(holds, now, then)) if isinstance(then, list) else now == then


@pytest.mark.parametrize(
    ("name", "whole"),
    [("results.jsonl", "results.jsonl"), ("claims.jsonl", "claims.jsonl"), ("table.csv", "table.csv.jsonl")],
)
def test_results(cli, name, whole):
    then = read_rows(whole)
    assert holds([veridic.Result.model_validate(row).model_dump(mode="json") for row in then], then)
    assert cli("report", name, "-o", "page.html").status == 0
    assert then[-1]["verdict"] in Path("page.html").read_text()


def test_a_journal_is_gone_on_from(cli, server):
    server.script, flags = oracle, ["--no-cache", *server.flags]
    cli("stance", "few.jsonl", "--limit", 1, "-o", "now.jsonl", *flags)
    then, now = (json.loads(Path(f"{name}.jsonl.manifest.json").read_text()) for name in ("stopped", "now"))
    then["model"]["server"] = now["model"]["server"]  # It has another port each time.
    Path("stopped.jsonl.manifest.json").write_text(json.dumps(then))
    server.requests.clear()
    assert cli("stance", "few.jsonl", "-o", "stopped.jsonl", *flags).status == 0
    assert ([row["verdict"] for row in read_rows("stopped.jsonl")], len(server.requests)) == (VERDICTS, 2)
    assert all(prompt.endswith(first_request()) for prompt in server.prompts[-2:])


def test_a_sheet_finds_its_results(cli):
    relabel("sheet.csv", [VERDICTS[int(line["id"]) - 1] for line in lines_of("sheet.csv")])
    assert cli("eval", "sheet.csv", "--min", "accuracy=1").status == 0


def test_a_run_is_compared(cli):
    assert cli("eval", "--compare", "run", "-o", "compared").status == 0
    now, then = (json.loads(Path(folder, "comparisons.json").read_text()) for folder in ("compared", "run"))
    assert [each["n"] for each in now["comparisons"]] == [each["n"] for each in then["comparisons"]] == [4]


def test_a_compiled_program_gives_the_prompts_that_it_gave(cli):
    assert len(veridic.load_program("program.json").label.demos) == 3
    assert cli("export", "program.json", "-o", "now").status == 0
    now, then = (json.loads(Path(folder, "label.json").read_text()) for folder in ("now", "prompts"))
    assert now["messages"] == then["messages"]


def test_an_index():
    assert [(each.text, each.source) for each in Index.open(Path("index")).search("footbridge", k=1)] == [
        (CONTEXT, "bridge.md")
    ]


def test_a_student_runs():
    """It had a few steps of training, and moves the log-odds by less than bfloat16 can tell apart."""
    row = {"text": "Note 1 is about cue-bay.", "target": "trees", "precision": "float32"}
    assert veridic.stance(**row, adapter="student").scores != veridic.stance(**row, method="direct", model=TINY).scores


def test_a_student_gets_the_prompt_that_it_learned(server):
    server.models, server.script = ["scripted", "student"], oracle
    result = veridic.stance(text="Note 1 is about cue-bay.", target="trees", adapter="student", **server.options)
    assert (result.verdict, server.prompts[0].partition("\n\n")[2]) == ("against", first_request())


@pytest.mark.parametrize("method", ["mpv", "mpv-no-revision"])
def test_a_student_of_mpv_gets_the_last_prompt_that_it_learned(server, method):
    stored = json.loads(Path("student/veridic.json").read_text())
    stored.pop("prompts", None)
    Path("student/veridic.json").write_text(json.dumps(stored | {"format_version": 1, "method": method}))
    server.models = ["scripted", "student"]
    veridic.stance(text="Note 1 is about cue-bay.", target="trees", adapter="student", **server.options)
    assert "the reading, is the author in favor of the target or against it? If the text" in server.prompts[-1]
    assert server.prompts[-1].endswith("Reply with one word: favor, against or neutral.")


def test_a_student_that_reasons_gets_the_task_that_it_learned(server):
    stored = json.loads(Path("student/veridic.json").read_text())
    stored.pop("prompts", None)
    Path("student/veridic.json").write_text(
        json.dumps(stored | {"format_version": 1, "job": "verify", "method": "cot"})
    )
    server.models, server.script = ["scripted", "student"], oracle
    veridic.verify(answer="Note 1 is about cue-fir.", context=CONTEXT, adapter="student", **server.options)
    assert "where there is one. Otherwise it is incorrect. Reason one step at a time" in server.prompts[0]


def test_a_distillation_is_gone_on_from(cli):
    then = read_rows("student/work/examples.jsonl")
    Path("student/work/examples.jsonl").unlink()
    flags = ["--student", TINY, "--aside", 12, "--seed", 0, "--stage", "filter", "-o", "student"]
    assert cli("distill", "stance", "rows.jsonl", *flags).status == 0
    assert holds(read_rows("student/work/examples.jsonl"), then)
