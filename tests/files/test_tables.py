"""Results as CSV and xlsx."""

import csv
import zipfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from veridic.batch.reading.sources import Source
from veridic.batch.tables import ResultTable
from veridic.inputs import StanceInputs
from veridic.jobs import JOBS
from veridic.settings import Settings

from support.commands import write_rows
from support.results import reply
from support.sheets import lines_of, relabel

POSTS = [
    {"Text": '=HYPERLINK("x")', "target": ["trams", "cars"], "verdict": "mine", "votes": -5},
    {"Text": "é😀😀" * 20_000, "target": "trams", "tags": ["a"], "user": 12345678901234567890},
]


@pytest.fixture
def run(cli, server):
    return lambda output, *flags: cli("stance", write_rows("rows.jsonl", POSTS), "-o", output, *server.flags, *flags)


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.xlsx"])
def test_a_table_has_a_line_for_each_target_and_loses_nothing(run, name):
    assert run(name).status == 0
    rows = [row.columns for row in Source(name, [StanceInputs], Settings())]
    assert list(rows[0]) == ["Text", "target", "verdict", "votes", "tags", "user", "veridic_verdict", "error", "label"]
    assert [(row["Text"], row["target"]) for row in rows] == [
        (POSTS[n]["Text"], target) for n, target in [(0, "trams"), (0, "cars"), (1, "trams")]
    ]
    assert [rows[0][name] for name in ("verdict", "votes", "veridic_verdict", "label")] == ["mine", "-5", "favor", ""]
    assert (rows[2]["tags"], rows[2]["user"]) == ('["a"]', "12345678901234567890")


def test_no_cell_is_a_formula(run):
    run("out.csv"), run("out.xlsx")
    assert lines_of("out.csv")[0]["Text"].startswith("'=")
    assert b"<f>" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")


def test_each_score_has_a_column(cli, server):
    from support.server import completion

    top = [{"token": token, "logprob": logprob, "bytes": None} for token, logprob in (("favor", -0.1), ("against", -3))]
    server.say(completion("favor", logprobs=[top[0] | {"top_logprobs": top}]))
    cli("stance", "-t", "Yes", "--target", "trams", "-o", "out.csv", *server.flags)
    (line,) = lines_of("out.csv")
    assert [round(float(line[f"score_{each}"]), 2) for each in ("favor", "against", "neutral")] == [0.93, 0.05, 0.02]


def test_a_labelled_table_feeds_eval_and_is_never_replaced(run, cli, server):
    csv.field_size_limit(10**6)
    run("out.csv", "--limit", 1)
    relabel("out.csv", ["FAVOUR", " con"])
    labelled = Path("out.csv").read_bytes()
    assert "0.50" in cli("eval", "out.csv", *server.flags).out
    assert run("out.csv", "--limit", 1).status == 0
    assert run("out.csv").refused("was edited", "Rename it")
    assert Path("out.csv").read_bytes() == labelled
    Path("out.csv").rename("labelled.csv")
    assert (run("out.csv").status, len(lines_of("out.csv"))) == (0, 3)


def test_other_files_are_left_alone(run, cli, server):
    for name in ("mine.xlsx", "theirs.csv.jsonl"):
        Path(name).write_text("precious")
        assert run(name.removesuffix(".jsonl")).refused(f"{name} exists")
    write_rows("in.csv.jsonl", POSTS)
    assert cli("stance", "in.csv.jsonl", "-o", "in.csv", *server.flags).refused("is the input")
    assert run("out.parquet").refused(".xlsx") and not server.requests


def test_a_report_is_made_from_any_output_and_replaces_only_a_report(run, cli):
    run("out.xlsx")
    assert [cli("report", "out.xlsx").status for _ in range(2)] == [0, 0]
    assert "3 results of" in Path("out.html").read_text()
    assert cli("report", "out.xlsx", "-o", "rows.jsonl").refused("not a report")
    assert cli("report", "rows.jsonl").refused("not a file of results")
    assert cli("report", "absent.csv").refused("no results")


def test_an_answer_table_with_ragas_columns_feeds_eval(cli, server):
    rows = [{"user_input": "Who?", "response": "Theirs", "retrieved_contexts": ["Ines."]}]
    cli("answer", write_rows("rows.jsonl", rows), "-o", "out.csv", *server.flags)
    assert lines_of("out.csv")[0]["veridic_answer"]
    relabel("out.csv", ["answered"])
    assert cli("eval", "out.csv", *server.flags).status == 0


def test_a_labelled_table_is_read_with_its_runs_mapping(cli, server):
    Path("rows.csv").write_text("answer,prediction,context\ngold,guess,A text.\n")
    cli("verify", "rows.csv", "--map", "answer=prediction", "-o", "out.csv", *server.flags)
    relabel("out.csv", ["correct"])
    assert cli("eval", "out.csv", "--no-cache", *server.flags).status == 0
    assert server.prompts[0] == server.prompts[1] and "guess" in server.prompts[1]


def test_a_label_column_that_holds_something_else_leaves_room_for_ours(cli, server):
    Path("rows.csv").write_text("text,Label\nHello.,bug\n")
    cli("stance", "rows.csv", "--target", "trams", "-o", "out.csv", *server.flags)
    (line,) = lines_of("out.csv")
    assert (line["Label"], list(line)[-1]) == ("bug", "veridic_label")
    Path("out.csv").write_text(f"{Path('out.csv').read_text(encoding='utf-8-sig').rstrip()}favor\n")
    assert cli("eval", "out.csv", "--min", "accuracy=1", *server.flags).status == 0


def test_unrelated_files_beside_the_output_are_kept(run):
    Path("out.csv.draft").write_text("Mine.")
    Path("other.csv.manifest.json").write_text("Mine.")
    assert run("out.csv").status == 0 and run("other.csv").refused("other.csv.manifest.json", "not Veridic's")
    assert {Path(name).read_text() for name in ("out.csv.draft", "other.csv.manifest.json")} == {"Mine."}


def summary_of(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_name("summary").to_python()


def test_a_workbook_has_a_summary_and_is_still_read_by_its_results(cli, server):
    rows = [
        {"text": "Yes.", "target": ["tram", "toll"], "label": "", "ward": ward} for ward in ("=1+1", "text", "text")
    ]
    command = ["stance", write_rows("rows.jsonl", rows), "-o", "out.xlsx", *server.flags]
    cli(*command, "--by", "text", "--limit", 2), cli(*command)
    assert summary_of("out.xlsx")[1] == ["tram", "favor", 3, 3, 1, pytest.approx(0.292, abs=0.001), 1]
    server.requests.clear()
    assert cli(*command, "--by", "ward").status == 0 and not server.requests
    header, *lines = summary_of("out.xlsx")
    favor = [(line[0], line[1], line[3]) for line in lines if line[2] == "favor"]
    assert header[:2] == ["on target", "by ward"] and favor[:3] == [
        ("tram", "(all)", 3),
        ("tram", "=1+1", 1),
        ("tram", "text", 2),
    ]
    assert b"<f>" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet2.xml")
    assert len(cli("stance", "out.xlsx", *server.flags).rows) == 6
    assert cli("eval", "out.xlsx", *server.flags).refused("no labelled rows")
    assert cli("sample", "out.xlsx").status == 0


def test_another_summary_does_not_replace_an_edited_workbook(run):
    run("out.xlsx")
    Path("out.xlsx").write_bytes(edited := Path("out.xlsx").read_bytes() + b"\0")
    assert "edited" not in run("out.xlsx").err
    done = run("out.xlsx", "--by", "votes")
    assert (done.status, Path("out.xlsx").read_bytes()) == (0, edited) and "left as it is" in done.err


def test_repairs_citations_and_who_decided_have_columns_where_they_occur():
    results = [reply("miscited", decided_by="chat"), reply("incorrect", repair="replaced", repaired="It seats 412.")]
    header, *lines = ResultTable(JOBS["verify"], lambda: results)
    miscited, repaired = (dict(zip(header, line, strict=True)) for line in lines)
    assert [miscited[name] for name in ("decided_by", "findings", "citations")] == [
        "chat",
        "miscited: [1]",
        "[1]: does not support",
    ]
    assert (repaired["repair"], repaired["repaired"]) == ("replaced", "It seats 412.")
    assert not {"decided_by", "citations", "repair", "repaired"} & {
        *next(iter(ResultTable(JOBS["verify"], lambda: [reply("correct")])))
    }
