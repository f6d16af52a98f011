"""A file through the default method and its shipped calibration, with word overlap in the place of the weights."""

import csv
import json
from pathlib import Path

import pytest

import veridic
from veridic.review.stored import Stored

from support.commands import write_rows

pytestmark = pytest.mark.usefixtures("word_reader")

HALL, BAR = "The hall seats 412 people.", "Its bar opens at six."
ANSWERS = {
    "sound": f"{HALL} {BAR}",
    "faulty": f"{HALL} Dogs swim free.",
    "miscited": f"{HALL[:-1]} [2].",
    "none": "Thanks.",
}
ROWS = [{"id": name, "answer": answer, "context": [HALL, BAR, "Thanks."]} for name, answer in ANSWERS.items()]
VERDICTS = ["correct", "incorrect", "correct", "no_claims"]


@pytest.mark.parametrize("output", ["out.jsonl", "out.csv", "out.xlsx"])
def test_a_file_is_checked_repaired_and_reported(cli, output):
    done = cli("verify", write_rows("rows.jsonl", ROWS), "--repair", "-o", output)
    sound, faulty, miscited, _ = results = list(Stored(Path(output)))
    assert done.status == 0 and [each.verdict for each in results] == VERDICTS
    assert sound.method == "grounded" and 0.5 < sound.confidence < 1
    assert ([each.text for each in faulty.findings], faulty.repaired) == (["Dogs swim free"], HALL)
    assert [(each.kind, each.evidence[0].quote) for each in miscited.findings] == [("miscited", HALL)]
    assert cli("report", output).status == 0 and "Dogs swim free" in Path("out.html").read_text()


def test_a_run_goes_on_without_reading_a_row_twice(cli, word_reader):
    command = ["verify", write_rows("rows.jsonl", ROWS), "-o", "out.csv", "--no-cache"]
    cli(*command, "--limit", "2")
    word_reader.queries.clear()
    assert cli(*command).status == 0 and not any("Dogs" in query.text for query in word_reader.queries)
    assert [line["verdict"] for line in csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())] == VERDICTS


@pytest.mark.parametrize(("gate", "status"), [("incorrect:0.25", 0), ("incorrect:0.2", 1), ("miscited", 1)])
def test_a_gate(cli, gate, status):
    assert cli("verify", write_rows("rows.jsonl", ROWS), "--fail-on", gate).status == status


def test_the_command_and_the_function_agree(cli):
    printed = cli("verify", write_rows("rows.jsonl", ROWS)).rows
    returned = veridic.load("verify").batch(ROWS)
    assert [each | {"usage": None} for each in printed] == [
        json.loads(each.model_dump_json()) | {"usage": None} for each in returned
    ]


def test_two_versions_of_a_bot_are_compared(cli):
    swapped = [row | {"answer": other["answer"]} for row, other in zip(ROWS[:2], ROWS[1::-1], strict=True)]
    for name, rows in (("before", ROWS[:2]), ("after", swapped)):
        cli("verify", write_rows(f"{name}-rows.jsonl", rows), "-o", f"{name}.jsonl")
    found = json.loads(cli("compare", "before.jsonl", "after.jsonl", "--json").out)
    assert (found["worse"], found["better"]) == (["sound"], ["faulty"])


def test_labelled_rows_are_scored(cli):
    rows = [row | {"label": label} for row, label in zip(ROWS, VERDICTS, strict=True)]
    assert (
        cli("eval", write_rows("rows.jsonl", rows), "--job", "verify", "-o", "run", "--min", "accuracy=1").status == 0
    )
