import errno
import os
import shutil

import pytest

from veridic import settings
from veridic.errors import UsageError
from veridic.evidence.index import Index
from veridic.retrieval import embedder, store

BEES, TAX, SHIPS = "Bees make honey.", "Parliament raised the tax.", "Ships cross the sea."


@pytest.fixture
def docs(tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    (folder / "bees.txt").write_text(BEES)
    (folder / "tax.md").write_text(TAX)
    return folder


@pytest.fixture
def saved(docs, tmp_path):
    Index.open(docs).save(tmp_path / "saved")
    return tmp_path / "saved"


@pytest.fixture
def embedded(monkeypatch):
    """The passages that are embedded from now on."""
    seen, embed = [], embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts: seen.extend(texts) or embed(texts))
    return seen


def everything(index):
    return {passage.text for passage in index.search("anything", 10)}


def test_unchanged_documents_are_embedded_once(docs, embedded, caplog):
    first, second = Index.open(docs), Index.open(docs)
    assert embedded == [BEES, TAX]
    assert first.location == second.location
    assert first.location.parent == settings.home() / "indexes"
    assert (first.fingerprint, len(first), first.sources) == (second.fingerprint, 2, 2)
    assert second.search("insects", 1)[0].source == "bees.txt"
    assert not caplog.messages


@pytest.mark.parametrize("opened", ["docs", "saved"])
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [("ships.txt", SHIPS, {BEES, TAX, SHIPS}), ("bees.txt", SHIPS, {TAX, SHIPS}), ("bees.txt", None, {TAX})],
    ids=["added", "edited", "removed"],
)
def test_a_change_is_noticed_once_and_only_new_text_is_embedded(
    docs, saved, embedded, caplog, opened, name, text, expected
):
    path = docs.with_name(opened)
    before = Index.open(path)
    (docs / name).write_text(text) if text else (docs / name).unlink()
    after = Index.open(path)
    assert everything(after) == everything(Index.open(path)) == expected
    assert after.search("politics", 1)[0].text == TAX
    assert after.fingerprint != before.fingerprint
    assert embedded == ([text] if text else [])
    [warning] = caplog.messages
    assert "changed" in warning


def test_an_edit_that_keeps_size_and_time_is_noticed(docs, saved):
    before = (docs / "bees.txt").stat()
    (docs / "bees.txt").write_text("Bees make money.")
    os.utime(docs / "bees.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Bees make money." in everything(Index.open(saved))


def test_other_splitting_settings_rebuild(docs, monkeypatch, caplog):
    before = Index.open(docs)
    monkeypatch.setattr("veridic.evidence.index.SETTINGS", (0,))
    assert Index.open(docs).fingerprint != before.fingerprint
    assert "Rebuilding" in caplog.text


def test_vectors_of_another_embedder_are_never_used(docs, saved, embedded, monkeypatch):
    monkeypatch.setattr(embedder, "NAME", f"{embedder.MODEL}@next")
    Index.open(docs)
    assert embedded == [BEES, TAX]
    shutil.rmtree(docs)
    with pytest.raises(UsageError, match="was embedded by"):
        Index.open(saved)


def test_a_saved_index_works_without_its_source(docs, saved, tmp_path):
    original = Index.open(docs)
    shutil.rmtree(docs)
    moved = Index.open(saved.rename(tmp_path / "moved"))
    assert moved.search("insects") == original.search("insects")
    assert (moved.fingerprint, moved.location) == (original.fingerprint, tmp_path / "moved")


def test_a_saved_index_remembers_its_encoding_and_a_relative_source(docs, tmp_path, monkeypatch):
    (docs / "tax.md").write_bytes("Привет".encode("cp1251"))
    monkeypatch.chdir(tmp_path)
    Index.open(docs.relative_to(tmp_path), encoding="cp1251").save(tmp_path / "saved")
    monkeypatch.chdir(docs)
    (docs / "bees.txt").unlink()
    assert everything(Index.open(tmp_path / "saved")) == {"Привет"}


def test_an_index_inside_its_source_is_not_a_document(docs, caplog):
    index = Index.open(docs)
    index.save(docs / "index")
    assert index.location == docs / "index"
    assert Index.open(docs).fingerprint == Index.open(docs / "index").fingerprint == index.fingerprint
    assert not caplog.messages


@pytest.mark.parametrize(("name", "fault"), [("", "not a Veridic index"), ("bees.txt", "Cannot save")])
def test_saving_never_touches_other_files(docs, name, fault):
    with pytest.raises(UsageError, match=fault):
        Index.open(docs).save(docs / name)
    assert {file.name: file.read_text() for file in docs.iterdir()} == {"bees.txt": BEES, "tax.md": TAX}


def test_files_beside_a_saved_index_are_not_ignored_in_silence(saved, caplog):
    (saved / "ships.txt").write_text(SHIPS)
    assert everything(Index.open(saved)) == {BEES, TAX}
    assert "ships.txt" in caplog.text


def test_a_full_disk_keeps_the_old_file_and_serves_the_new_passages(docs, saved, monkeypatch, caplog):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = {file: file.read_bytes() for file in saved.iterdir()}
    (docs / "bees.txt").write_text(SHIPS)
    monkeypatch.setattr(os, "fsync", full)
    index = Index.open(saved)
    assert (everything(index), index.location) == ({SHIPS, TAX}, None)
    assert "No space left" in caplog.text
    assert {file: file.read_bytes() for file in saved.iterdir()} == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-10],
        lambda data: data.replace(b"honey", b"money"),
        lambda data: data.replace(b'"format"', b'"formal"'),
        lambda data: data[:1000] + b"four" + data[1004:],
    ],
    ids=["empty", "cut", "text", "header", "vectors"],
)
def test_a_damaged_index_is_refused_and_a_damaged_cache_rebuilt(docs, saved, caplog, damage):
    for folder in (saved, Index.open(docs).location):
        (folder / store.INDEX_FILE).write_bytes(damage((folder / store.INDEX_FILE).read_bytes()))
    with pytest.raises(UsageError, match="damaged"):
        Index.open(saved)
    Index.open(docs).save(saved)
    assert "Rebuilding" in caplog.text
    assert everything(Index.open(saved)) == {BEES, TAX}


def test_a_newer_format_is_refused(docs, saved, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(store, "FORMAT", store.FORMAT + 1)
        Index.open(docs).save(saved)
    with pytest.raises(UsageError, match="Upgrade Veridic"):
        Index.open(saved)


def test_an_index_of_other_documents_is_replaced_only_by_force(cli, tmp_path):
    for name in ("bees", "cars"):
        (tmp_path / f"{name}.txt").write_text(f"All about {name}.")
    assert cli("index", "bees.txt", "-o", "saved").status == 0
    assert cli("index", "cars.txt", "-o", "saved").refused("bees.txt", "--force")
    assert cli("index", "cars.txt", "-o", "saved", "--force").status == 0
    assert Index.open(tmp_path / "saved").passages[0].text == "All about cars."
