"""Other tools' exports run with no flag. Their rows are model-written."""

import json
from pathlib import Path

import pytest
import xlsxwriter

from support.commands import read_rows, write_rows

EXPORTS = Path(__file__).parent / "exports"


@pytest.mark.parametrize("case", json.loads((EXPORTS / "files.json").read_text()), ids=lambda case: case["file"])
def test_an_export_reaches_the_model_and_its_table_is_read_alike(cli, server, case):
    assert cli(case["job"], EXPORTS / case["file"], "-o", "out.csv", *server.flags).status == 0
    assert len(read_rows("out.csv.jsonl")) == case["rows"]
    asked = "\n".join(server.prompts)
    assert [text for text in case["must_reach"] if text not in asked] == []
    assert [text for text in case.get("must_not_reach", []) if text in asked] == []
    again = cli(case["job"], "out.csv", *server.flags).rows
    assert [row["usage"]["cached"] for row in again] == [1] * case["rows"]


def test_a_chat_logs_last_reply_is_checked_against_its_tools_results(cli, server):
    result = {"type": "tool_result", "content": [{"type": "text", "text": "It weighs 2 kg."}]}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": "Hi!"},
        {"role": "user", "content": [{"type": "text", "text": "Where is it?"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": '{"status": "shipped"}'},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "It has shipped."},
        {"role": "user", "content": "Thanks."},
    ]
    (row,) = cli("verify", write_rows("log.jsonl", [{"messages": messages}]), *server.flags).rows
    assert (row["input"]["messages.question"], row["input"]["messages.answer"]) == ("Where is it?", "It has shipped.")
    assert all(part in server.prompts[0] for part in ('shipped"}', "It weighs 2 kg.", "assistant: Hi!"))
    assert "Be brief" not in server.prompts[0] and "Thanks" not in server.prompts[0]


def test_map_takes_paths_and_a_dry_run_shows_them(cli, server):
    row = {"reply": {"parts": ["Not this.", "Mine."]}, "hits": [{"body": "One."}, {"body": "Two."}]}
    Path("run.json").write_text(json.dumps({"run": {"cases": [row]}}))
    flags = [
        "--map",
        "rows=run.cases",
        "--map",
        "answer=reply.parts[-1]",
        "--map",
        "context=hits[].body",
        *server.flags,
    ]
    assert "context: the column 'hits[].body'" in cli("verify", "run.json", "--dry-run", *flags).out
    assert cli("verify", "run.json", *flags).status == 0
    assert [part in server.prompts[0] for part in ("Mine.", "One.", "Two.", "Not this.")] == [True, True, True, False]
    assert cli("verify", "run.json", *flags, "--map", "rows=run.none").refused("no list of rows at 'run.none'")
    assert cli("verify", "run.json", *flags, "--map", "answer=reply.[").refused("no column 'reply.['")


@pytest.mark.parametrize("cell", ["Ines; Tomas", '"Ines\nTomas"'])
def test_choices_may_be_separated_by_semicolons_or_lines(cli, server, cell):
    Path("rows.csv").write_text(f"question,context,choices\nWho?,Ines.,{cell}\n")
    assert cli("answer", "rows.csv", *server.flags).rows[0]["input"]["choices"] == ["Ines", "Tomas"]


def test_a_blank_comment_is_skipped_and_counted(cli, server):
    Path("survey.csv").write_text("age,text\n31,Keep it.\n45, \n52,\n60,Scrap it.\n")
    done = cli("stance", "survey.csv", "--target", "the tram", "-o", "out.jsonl", *server.flags)
    assert (done.status, [row["id"] for row in read_rows("out.jsonl")]) == (0, [1, 4])
    assert "Skipped 2 rows" in done.err and "2 favor (100.0%)" in done.err


def test_a_workbooks_cell_is_what_the_sheet_shows_and_a_hidden_sheet_is_no_candidate(cli, server):
    shown = {
        "15%": (0.15, "0%"),
        "$1,200.50": (1200.5, "$#,##0.00"),
        "02134": (2134, "00000"),
        "9:30": (9.5 / 24, "h:mm"),
        "36:00": (1.5, "[h]:mm"),
        "Mar-24": (45352, "mmm-yy"),
        "2024-03-05": (45356, 14),
        "0.3": (0.1 + 0.2, "General"),
        "TRUE": (True, "General"),
    }
    with xlsxwriter.Workbook("book.xlsx") as book:
        sheet, hidden = book.add_worksheet(), book.add_worksheet("Old")
        for each in (sheet, hidden):
            each.write_row(2, 1, ["answer", "context"])
        for row, (value, form) in enumerate(shown.values(), 3):
            sheet.write(row, 1, value, book.add_format({"num_format": form}))
            sheet.write(row, 2, "c")
        hidden.hide()
    assert [row["input"]["answer"] for row in cli("verify", "book.xlsx", *server.flags).rows] == list(shown)


@pytest.mark.parametrize("roles", [("User", "Assistant"), ("human", "ai"), ("customer", " agent")])
def test_a_chat_logs_roles_may_have_other_names(cli, server, roles):
    turns = [{"role": roles[0], "content": "Where?"}, {"role": roles[1], "content": "Here.", "context": "It is here."}]
    (row,) = cli("verify", write_rows("log.jsonl", [{"messages": turns}]), *server.flags).rows
    assert (row["input"]["messages.question"], row["input"]["messages.answer"]) == ("Where?", "Here.")


@pytest.mark.parametrize("nothing", [None, ""])
def test_a_context_that_is_null_further_in_is_an_empty_one(cli, server, nothing):
    rows = [
        {"vars": {"context": nothing}, "response": {"output": "Here."}},
        {"messages": [{"role": "assistant", "content": "Here.", "context": nothing}]},
    ]
    assert [row["error"] for row in cli("verify", write_rows("rows.jsonl", rows), *server.flags).rows] == [None] * 2


def test_qualtrics_headers_are_skipped_beside_a_column_of_ones_own(cli, server):
    lines = (EXPORTS / "qualtrics.csv").read_text().splitlines()
    Path("noted.csv").write_text("".join(f"{line},{'seen' if n else 'note'}\n" for n, line in enumerate(lines)))
    assert len(cli("stance", "noted.csv", *server.flags).rows) == 2
