"""Files as people save them give the rows of a clean one."""

import csv
import gzip
import io
import json
from pathlib import Path

import numpy
import pandas
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import veridic
from veridic.batch.reading import sources, workbooks
from veridic.batch.reading.cells import listed
from veridic.batch.reading.sources import Source
from veridic.batch.rows import items_of
from veridic.batch.sheets import write_table
from veridic.inputs import StanceInputs, VerifyInputs
from veridic.settings import Settings

from support.commands import write_rows

ROWS = [
    {"question": "Which, of them; is it?", "answer": "007", "context": ["Café “007”\twins.", 'It\'s "so".\r\nReally.']},
    {"question": "Price?", "answer": "1.50", "context": ["x" * 200_000]},
    {"question": "Who?", "answer": "None", "context": ["[1] Nobody [2]"]},
    {"question": "Where?", "answer": "NA", "context": []},
]
CLEAN = [VerifyInputs.read(row) for row in ROWS]


def table(separator=",", header=tuple(ROWS[0]), above="", lists=json.dumps, ending="\r\n", between=()):
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=int(ending != "\r\n"))
    writer.writerow(header)
    for row in ROWS:
        writer.writerows([[row["question"], row["answer"], lists(row["context"])], *between])
    return above + text.getvalue()


def framed(method, **options):
    getattr(pandas.DataFrame(ROWS), method)(file := io.BytesIO(), **options)
    return file.getvalue()


LINES = "".join(f"{json.dumps(row, ensure_ascii=False)}\n" for row in ROWS)
FILES = {
    "plain.csv": table().encode(),
    "semicolons.csv": table(";").encode("cp1252"),
    "marked.csv": table().encode("utf-8-sig"),
    "unicode.txt": table("\t").encode("utf-16"),
    "tabs.tsv": table("\t", ending="\n").encode(),
    "mac.csv": table(ending="\r").encode(),
    "header.csv": table(header=(" Question", "ANSWER ", "Context", "", "")).encode(),
    "padded.csv": table().replace("question,answer,context", '"question" , "answer"  ,"context" ').encode(),
    "title.csv": table(";", above='sep=;\nExport of "May, 2026\n\n;;\n').encode(),
    "gaps.csv": table(between=[[], ["", " ", ""]]).encode(),
    "python.csv": table(lists=repr).encode(),
    "numpy.csv": table(lists=lambda items: "[" + "\n ".join(map(repr, items)) + "]").encode(),
    "ragas.csv": table(header=("user_input", "response", "retrieved_contexts")).encode(),
    "pandas.csv": framed("to_csv"),
    "packed.csv.gz": gzip.compress(table().encode()),
    "lines.jsonl": LINES.replace('"1.50"', "1.50").replace("\n", "\r\n\n").encode("utf-16"),
    "mac.jsonl": LINES.replace("\n", "\r").encode(),
    "lines.json": LINES.encode(),
    "packed": gzip.compress(LINES.encode()),
    "list.json": json.dumps(ROWS, indent=2).encode(),
    "list.jsonl": json.dumps(ROWS).encode(),
    "wrapped.json": json.dumps({"version": 1, "tags": [{"a": 1}], "data": ROWS}).encode(),
    "columns.json": json.dumps({name: [row[name] for row in ROWS] for name in ROWS[0]}).encode(),
    "pandas.json": framed("to_json"),
    "split.json": framed("to_json", orient="split"),
    "null.jsonl": LINES.replace("[]", "null").encode(),
    "written.jsonl": "".join(f"{json.dumps(row | {'context': repr(row['context'])})}\n" for row in ROWS).encode(),
    "spaced.csv": table(ending="\n")
    .replace('","', '"  , "')
    .replace('"question"  , "answer"  , "context"', "question,answer,context")
    .encode(),
    "rows.parquet": framed("to_parquet"),
}


def inputs_in(name, **options):
    return [item.inputs for item in items_of(Source(name, [VerifyInputs], Settings(**options)), VerifyInputs)]


@pytest.fixture
def verify(cli, server):
    def run(content, *flags, name="rows.csv", job="verify"):
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli(job, name, *server.flags, *flags)

    return run


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_clean_rows_by_name_and_on_standard_input(tmp_path, monkeypatch, name):
    (tmp_path / name).write_bytes(FILES[name])
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(FILES[name])))
    assert inputs_in(tmp_path / name) == inputs_in("-") == CLEAN


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16"])
def test_a_letter_far_into_a_large_file_is_read_right(tmp_path, encoding):
    (path := tmp_path / "rows.csv").write_text(
        f"answer,context\n{f'a,{150 * str(10**9)}{chr(10)}' * 900}Zoë,b", encoding
    )
    assert inputs_in(path)[-1].answer == "Zoë"


def test_a_workbook_is_read_from_the_sheet_that_has_the_columns(tmp_path):
    def book(*names):
        with pandas.ExcelWriter(tmp_path / "book.xlsx") as writer:
            pandas.DataFrame({"Read me": ["Notes"]}).to_excel(writer, sheet_name="About")
            pandas.DataFrame().to_excel(writer, sheet_name="Empty")
            for name in names:
                rows = pandas.DataFrame({"Answer": ["007", 412, 1.5], "Context": name})
                rows.to_excel(writer, sheet_name=name, startrow=3, startcol=1, index=False)
        return tmp_path / "book.xlsx"

    assert [each.answer for each in inputs_in(book("May"))] == ["007", "412", "1.5"]
    assert [row.line for row in Source(book("May"), [VerifyInputs], Settings())] == [5, 6, 7]
    assert inputs_in(book("May", "June"), sheet="June")[0].context[0].text == "June"
    with pytest.raises(veridic.UsageError, match=r"May, June.*--sheet"):
        inputs_in(book("May", "June"))


def test_data_sets_frames_and_paths(server, tmp_path, cli):
    import datasets
    import pyarrow

    checker, frame = veridic.load("verify", **server.options), pandas.read_parquet(io.BytesIO(FILES["rows.parquet"]))
    data = datasets.Dataset.from_list(ROWS)
    for rows in (frame, pyarrow.Table.from_pylist(ROWS), data, Path(write_rows("rows.jsonl", ROWS))):
        assert [result.input for result in checker.batch(rows)] == ROWS
    frame.loc[0, "answer"] = None
    assert checker.batch(frame)[0].error.message.startswith("Missing 'answer'")
    datasets.DatasetDict(dev=data.select([0]), test=data).save_to_disk("saved")
    assert inputs_in("hf:saved@test") == CLEAN
    with pytest.raises(veridic.UsageError, match="dev, test"):
        inputs_in("hf:saved")


TEXT = st.text(
    st.characters(codec="utf-8", exclude_characters="\0\ufeff\ufffe\uffff") | st.sampled_from("\"',;\t\n=-@ ")
)


@given(st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4), st.sampled_from([".csv", ".tsv", ".xlsx"]))
def test_any_text_comes_back_from_a_table_as_it_went_in(tmp_path_factory, cells, suffix):
    path = tmp_path_factory.getbasetemp() / f"table{suffix}"
    write_table(
        path, suffix, [["answer", "note", "context", "verdict", "error"], *([*pair, "x", None, None] for pair in cells)]
    )
    assert [(row.columns["answer"], row.columns["note"]) for row in Source(path, [VerifyInputs], Settings())] == cells


@given(st.lists(TEXT, max_size=4), st.sampled_from([repr, json.dumps]))
def test_any_list_comes_back_from_its_cell(items, written):
    assert listed(written(items), "context", "context") == items


@pytest.mark.parametrize("cell", ["[1]", "[see note] and [this]", '[{"id": 4}]', "[" * 500 + "]" * 500, "['cut off]"])
def test_text_that_only_looks_like_a_list_stays_text(cell):
    assert listed(cell, "context", "context") == cell


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('{"user_input": "q", "response": "a", "retrieved_contexts": ["c", "d"], "reference": "r"}', ("q", "a", "cd")),
        ('{"question": "q", "answer": "a", "contexts": ["c"], "ground_truth": "r"}', ("q", "a", "c")),
        ('{"input": "q", "actualOutput": "a", "retrievalContext": ["c"], "context": ["ideal"]}', ("q", "a", "c")),
        ("input,actual_output,context,retrieval_context\nq,a,ideal,c|d", ("q", "a", "cd")),
        ("dataset,doc,claim,label\nx,c,a,1", ("", "a", "c")),
        ('answer\tcontext\n"So" he said\tc', ("", '"So" he said', "c")),
        ('answer, context\na, "c, d"', ("", "a", ["c, d"])),
        ("answer,context\n'-ing' is a suffix,'+' adds", ("", "'-ing' is a suffix", ["'+' adds"])),
        ('actual_output,retrieval_context\na,"|a|b|\n| c | d |"', ("", "a", ["|a|b|\n| c | d |"])),
        ('{"actual_output": "a", "retrieval_context": "Home | Help|d"}', ("", "a", ["Home | Help", "d"])),
        ('{"actual_output": "a", "retrieval_context": null, "context": ["c"]}', ("", "a", "c")),
        ('{"actual_output": "a", "retrieval_context": [], "context": ["ideal"]}', ("", "a", "")),
        ('{"answer": "a", "retrieval_context": ["deepeval_source=s.md,deepeval_context=c"]}', ("", "a", "c")),
        ('{"question": "q", "query": "rewritten", "answer": "a", "context": "c"}', ("q", "a", "c")),
        ('{"answer": "a", "context": {"price": 5}}', ("", "a", ['{"price": 5}'])),
        ('{"inputs": {"question": "q", "contexts": ["c"]}, "outputs": {"output": "a"}}', ("q", "a", "c")),
    ],
)
def test_other_tools_columns_and_habits(tmp_path, content, expected):
    (tmp_path / "rows").write_text(content)
    (row,) = inputs_in(tmp_path / "rows")
    assert (row.question, row.answer, [each.text for each in row.context]) == (*expected[:2], list(expected[2]))


def test_map_chooses_a_column_and_keeps_the_one_that_it_displaces(verify, server):
    (row,) = verify("ID,answer,Bot Reply,context\n7,gold,mine,c", "--map", "answer=bot reply").rows
    assert (row["id"], row["input"]["answer"], row["mapped"]) == ("7", "gold", {"answer": "Bot Reply", "id": "ID"})
    assert "mine" in server.prompts[0] and "gold" not in server.prompts[0]


def test_targets_can_apply_to_a_whole_file_of_one_column(verify):
    flags = ["--target", "trams", "--target", "cars", "--map", "text=Comment"]
    rows = verify("Comment\nYes, do; really\n", *flags, job="stance").rows
    assert [(row["input"], row["target"]) for row in rows] == [
        ({"Comment": "Yes, do; really"}, t) for t in flags[1:4:2]
    ]
    assert verify("text,target\na,b", "--target", "c", job="stance").refused("has a column of targets")


@pytest.mark.parametrize(
    ("content", "name", "line"),
    [
        ('answer,context\n"two\nlines",c\na,c,extra\nb,c', "rows.csv", 4),
        ("answer,context\na,c\nalone\nb,c", "rows.csv", 3),
        ("answer,response,context\na,a,c\na,b,c\n,b,c", "rows.csv", 3),
        (
            '{"answer": "a", "context": "c"}\n{"a": ' + "[" * 60 + "]" * 60 + '}\n{"answer": "a", "context": "c"}',
            "r",
            2,
        ),
        ('{"answer": "a", "context": "c"}\n' + "[" * 10**5 + '\n{"answer": "a", "context": "c"}', "rows.jsonl", 2),
    ],
    ids=["extra", "short", "aliases", "deep", "deeper"],
)
def test_one_bad_row_is_an_error_row_with_its_line(verify, content, name, line):
    done = verify(content, name=name)
    assert (done.status, [row["verdict"] for row in done.rows]) == (3, ["correct", None, "correct"])
    assert done.rows[1]["error"]["message"].startswith(f"Line {line}: ")


@pytest.mark.parametrize(
    ("content", "flags", "words"),
    [
        ('answer,context\na,c\n"open,c\nb,c\n', [], ["line 3", "not closed"]),
        ('answer,context\na,c\n"open,c\nb,"c"\n', [], ["line 3", "not closed"]),
        ('answer\tcontext\na\tc\n"open\tc\nb\tc\n', [], ["line 3", "not closed"]),
        ("answer,context,Answer\na,c,b", [], ["'answer' twice"]),
        ("answer,context\na,c\n\ufeffanswer,context\nb,c", [], ["line 3", "header is repeated"]),
        ("Title\nreply;source\na;c", [], ["no column for 'answer'", "reply, source", "--map answer="]),
        ("answer,context\na,c", ["--map", "question=q"], ["no column 'q'"]),
        ("answer,context\na,c", ["--map", "reply=answer"], ["no field 'reply'"]),
        ("answer,context\na,c", ["--map", "answer"], ["field=column"]),
        ("answer,context\n", [], ["no rows"]),
        (gzip.compress(table().encode())[:-20], [], ["gzip"]),
        (b"PK\x03\x04 broken", [], ["xlsx"]),
        (b"PAR1 broken", [], ["Parquet"]),
        (b"\xd0\xcf\x11\xe0", [], ["old or encrypted"]),
    ],
    ids=range(14),
)
def test_a_file_that_cannot_be_trusted_is_refused_before_any_call(verify, server, content, flags, words):
    assert verify(content, *flags).refused(*words) and not server.requests


def test_sizes_past_the_limits_are_refused(verify, monkeypatch):
    assert verify("answer,context\na," + "x" * 20_000_000).refused("line 2", "20,000,000 characters")
    monkeypatch.setattr(sources, "FILE_BYTES", 10**6)
    assert verify(gzip.compress(b"a" * 10**7)).refused("unpacks to more than")
    monkeypatch.setattr(workbooks, "WHOLE_FILE_BYTES", 1000)
    write_table(Path("book"), ".xlsx", [["answer", "context"], ["a", "c"]])
    assert verify(Path("book").read_bytes()).refused("unpacks to more than")


def test_a_pdf_gives_a_passage_for_each_page_with_text(cli, server):
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    from veridic.retrieval.documents import read_documents

    with PdfPages("notes.pdf") as pdf:
        for text in ("The ferry leaves\nat dawn.", "", "It seats 412."):
            (figure := Figure()).text(0.1, 0.5, text)
            pdf.savefig(figure)
    done = cli("verify", "-a", "x", "--context-file", "notes.pdf", "--json", *server.flags)
    pages = [{"text": "The ferry leaves at dawn.", "source": "notes.pdf, page 1"}]
    pages += [{"text": "It seats 412.", "source": "notes.pdf, page 3"}]
    assert done.rows[0]["input"]["context"] == [each.model_dump() for each in read_documents(Path())] == pages
    assert "1 of the 3 pages" in done.err
    Path("notes.pdf").write_text("no")
    assert cli("verify", "-a", "x", "--context-file", "notes.pdf").refused("as a PDF")


def test_a_slipped_cell_is_noticed_even_if_the_last_is_blank_and_a_note_is_no_fault(verify):
    slipped = verify("answer,context,label\na,c,\nCalloway, Ines,c,\n").rows
    assert [row["verdict"] for row in slipped] == ["correct", None]
    assert verify("answer,context\na,c,\nb,c,\n").status == 0
    assert verify("answer,context,,\na,c,,my note\n").rows[0]["input"]["column 4"] == "my note"


def test_merged_cells_long_numbers_and_notes_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for row, cells in enumerate([["answer", "context"], [1234567890123456], ["b", None, None, "note"]], 2):
            sheet.write_row(row, 2, cells)
        sheet.merge_range(3, 3, 4, 3, "shared")
    found = [(each.answer, each.context[0].text) for each in inputs_in(tmp_path / "book.xlsx")]
    assert found == [("1234567890123456", "shared"), ("b", "shared")]


def test_records_with_arrays_nan_and_two_ids(server, verify):
    record = {"_id": "65a", "id": 1, "answer": "a", "context": numpy.array(["c", "d"]), "scores": [float("nan")]}
    (result,) = veridic.load("verify", **server.options).batch([record])
    assert (result.id, result.verdict, result.input["scores"]) == (1, "correct", [None])
    assert verify(json.dumps({"passed": ROWS, "failed": ROWS}), name="r.json").refused("passed, failed")


def test_a_pdf_without_text_gives_no_verdict(cli):
    from matplotlib.figure import Figure

    Figure().savefig("scan.pdf")
    done = cli("verify", "-a", "x", "--context-file", "scan.pdf")
    assert (done.status, done.out, "OCR" in done.err) == (2, "", True)


def test_quotes_that_happen_to_pair_across_lines_merge_no_rows(tmp_path):
    (file := tmp_path / "rows.tsv").write_text('answer\tcontext\n"Great\ta\nFine\tb\nIt is 12"\tc\n')
    assert [row.columns["answer"] for row in Source(file, [VerifyInputs], Settings())] == [
        '"Great',
        "Fine",
        'It is 12"',
    ]


def test_in_one_column_a_cell_may_equal_the_header(tmp_path):
    (file := tmp_path / "rows.csv").write_text("Text\nHello\ntext\n")
    assert len(list(Source(file, [StanceInputs], Settings(), {"target": "trams"}))) == 2
