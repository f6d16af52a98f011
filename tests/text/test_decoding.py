import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.errors import UsageError
from veridic.text.decoding import read_text

TEXT = "Zoë’s café costs €5.\r\nThat’s all."


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("decoding") / "notes.txt"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_read_without_its_byte_order_mark_or_a_warning(file, caplog, encoding):
    file.write_bytes(TEXT.encode(encoding))
    assert read_text(file) == TEXT
    assert not caplog.messages


@given(text=st.text(st.characters(categories=["L", "N", "P", "Zs"])))
def test_utf_8_is_never_taken_for_something_else(file, text):
    file.write_bytes(text.encode())
    assert read_text(file) == text


@pytest.mark.parametrize("text", [TEXT, "“Quoted,” she said.", "€5 for a coffee."])
def test_windows_1252_is_read_with_a_warning(file, caplog, text):
    file.write_bytes(text.encode("cp1252"))
    assert read_text(file) == text
    assert "--encoding" in caplog.text


@pytest.mark.parametrize(
    ("text", "encoding"), [("Привет", "windows-1251"), ("日本語", "shift_jis"), (TEXT, "cp1252"), (TEXT, "utf-8-sig")]
)
def test_a_named_encoding_is_used_without_a_warning(file, caplog, text, encoding):
    file.write_bytes(text.encode(encoding))
    assert read_text(file, encoding) == text
    assert not caplog.messages


@pytest.mark.parametrize(
    ("raw", "encoding"),
    [(b"\x81\x8d\x00\xff\x90", None), ("ab".encode("utf-16-le"), None), (b"caf\xe9", "utf-8"), (b"a", "nope")],
)
def test_bytes_that_are_not_such_text_are_refused(file, raw, encoding):
    file.write_bytes(raw)
    with pytest.raises(UsageError, match=encoding or r"notes\.txt"):
        read_text(file, encoding)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UsageError, match=r"absent\.txt"):
        read_text(tmp_path / "absent.txt")
