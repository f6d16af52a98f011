import json

import pytest

from veridic.errors import UsageError
from veridic.retrieval.documents import read_documents
from veridic.types import Passage


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def test_a_folder_is_read_in_name_order_without_hidden_or_blank_files(tmp_path, caplog):
    write(tmp_path, {"z.TXT": "Z", "sub/b.markdown": "B", "a.md": "A", "rows.jsonl": '{"text": "R", "source": "wiki"}'})
    write(tmp_path, {".draft.md": "hidden", ".git/x.txt": "hidden", "blank.txt": " \n"})
    found = [(document.source, document.text) for document in read_documents(tmp_path)]
    assert found == [("a.md", "A"), ("wiki", "R"), ("sub/b.markdown", "B"), ("z.TXT", "Z")]
    assert not caplog.messages


def test_other_kinds_of_file_get_one_warning(tmp_path, caplog):
    write(tmp_path, {"a.txt": "A", "b.docx": "B", "sub/c.png": "C"})
    assert len(read_documents(tmp_path)) == 1
    [warning] = caplog.messages
    assert "b.docx, sub/c.png" in warning


def test_linked_folders_are_followed_and_a_loop_ends(tmp_path):
    write(tmp_path, {"docs/a.txt": "A", "elsewhere/b.txt": "B"})
    (tmp_path / "docs/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "docs/loop").symlink_to(tmp_path / "docs")
    assert [document.source for document in read_documents(tmp_path / "docs")] == ["a.txt", "linked/b.txt"]


def test_a_single_file_is_read_in_the_named_encoding(tmp_path):
    (tmp_path / "a.txt").write_bytes("Привет".encode("cp1251"))
    assert read_documents(tmp_path / "a.txt", "cp1251") == [Passage(text="Привет", source="a.txt")]


def test_json_lines_end_at_line_feeds_only_and_the_line_is_the_default_source(tmp_path):
    text = "one\u2028two\x85three"
    rows = [json.dumps({"text": text, "source": 7, "year": 1}, ensure_ascii=False), "", '{"text": "B"}', ""]
    write(tmp_path, {"kb.jsonl": "\r\n".join(rows)})
    expected = [Passage(text=text, source="7"), Passage(text="B", source="kb.jsonl:3")]
    assert read_documents(tmp_path / "kb.jsonl") == expected


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ('{"text": "cut', "not valid JSON"),
        (r'{"text": "\ud83d"}', "not valid JSON"),
        ('["a"]', "not a JSON object"),
        ('{"body": "a"}', "'text' is missing"),
        ('{"text": ["a"]}', "'text' must be text"),
        ('{"text": "a", "source": {}}', "'source' must be text"),
    ],
)
def test_a_bad_line_is_named_with_its_fix(tmp_path, line, fault):
    write(tmp_path, {"kb.jsonl": '{"text": "fine"}\n' + line})
    with pytest.raises(UsageError, match=rf"^.*kb\.jsonl, line 2: {fault}.*Write one object a line.*\Z"):
        read_documents(tmp_path)


@pytest.mark.parametrize(
    ("name", "fault"), [("absent", "Cannot find"), ("a.docx", "No documents"), ("", "No documents")]
)
def test_a_path_without_documents_is_refused(tmp_path, name, fault):
    write(tmp_path, {"a.docx": "A", "blank.txt": ""})
    with pytest.raises(UsageError, match=fault) as caught:
        read_documents(tmp_path / name)
    assert str(tmp_path / name) in str(caught.value)
