import os
import subprocess
import sys

import numpy as np
import pytest

from veridic.retrieval import embedder


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, env={**os.environ, **environment}, check=False
    )


def test_vectors_match_the_recipe_of_the_model_card():
    import torch
    from transformers import AutoModel, AutoTokenizer

    texts = ["Each sentence is converted into a vector of numbers.", "", "A short one."]
    inputs = AutoTokenizer.from_pretrained(embedder._folder())(texts, padding=True, return_tensors="pt")
    with torch.no_grad():
        states = AutoModel.from_pretrained(embedder._folder())(**inputs).last_hidden_state
    mask = inputs["attention_mask"].unsqueeze(-1)
    expected = torch.nn.functional.normalize((states * mask).sum(1) / mask.sum(1))
    np.testing.assert_allclose(embedder.embed(texts), expected, atol=1e-5)


def test_tokens_are_counted_without_padding_cutting_or_special_tokens():
    assert embedder.count_tokens("word") == 1
    assert embedder.count_tokens("word " * 1000) == 1000
    assert embedder.count_tokens("[SEP]") == 3


def test_the_end_of_a_text_longer_than_the_window_counts():
    start = "word " * embedder.WINDOW
    bees, ships, query = embedder.embed([start + "Bees make honey. " * 30, start + "Ships sail. " * 30, "beekeeping"])
    assert bees @ query > ships @ query + 0.1


@pytest.mark.parametrize(("terminal", "shown"), [("1", True), ("0", False)])
def test_progress_shows_in_a_terminal_only(monkeypatch, capsys, terminal, shown):
    monkeypatch.setenv("TTY_COMPATIBLE", terminal)
    monkeypatch.setenv("TERM", "xterm")
    embedder.embed(["word"] * 100)
    output = capsys.readouterr()
    assert ("Embedding 100 passages" in output.err) == shown
    assert not output.out


def test_a_model_that_cannot_be_fetched_says_what_to_fetch(tmp_path):
    done = python(
        "from veridic.retrieval.embedder import embed; embed(['a'])", HF_HUB_OFFLINE="1", HF_HUB_CACHE=tmp_path
    )
    last_line = done.stderr.splitlines()[-1]
    assert last_line.startswith("veridic.errors.UsageError: Cannot download")
    assert f"hf download {embedder.MODEL}" in last_line


@pytest.mark.slow
def test_libraries_load_late_and_quietly_and_faiss_lives_with_torch():
    done = python(
        "import logging, sys\n"
        "from veridic.evidence.index import Index, Passage\n"
        "assert not {'torch', 'transformers', 'faiss', 'bm25s'} & set(sys.modules)\n"
        "logging.basicConfig()\n"
        "import faiss\n"  # Before torch, as when a saved index is opened. Each brings its own OpenMP.
        "print(Index.from_passages([Passage(text='Bees'), Passage(text='Ships')]).search('honey')[0].text)"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "Bees\n", "")
