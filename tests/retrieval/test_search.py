import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from veridic.errors import UsageError
from veridic.evidence.index import Index
from veridic.retrieval.ranking import fuse
from veridic.types import Passage

FACTS = {
    "bees": "Bees gather nectar from flowers and turn it into honey.",
    "cars": "The automobile would not start because its battery was flat.",
    "tax": "Parliament raised the income tax last spring.",
    "valve": "Part ZX9041 is a brass valve.",
    "pump": "Part ZX9014 is a steel pump.",
}


@pytest.fixture(scope="module")
def index():
    return Index.from_passages([Passage(text=text, source=source) for source, text in FACTS.items()])


def sources(passages):
    return [passage.source for passage in passages]


def test_meaning_finds_a_passage_that_shares_no_word(index):
    query = "Why is my vehicle broken?"
    assert index.search(query, using="bm25") == []
    assert sources(index.search(query, 1, using="dense")) == sources(index.search(query, 1)) == ["cars"]


@pytest.mark.parametrize(("code", "source"), [("ZX9041", "valve"), ("zx9014", "pump")])
def test_words_find_an_exact_code(index, code, source):
    assert sources(index.search(code, using="bm25")) == sources(index.search(code, 1)) == [source]


def test_fusion_prefers_what_both_rankings_like():
    assert fuse([1, 2, 3], [4, 2, 5]) == [2, 1, 4, 3, 5]


def test_k_is_three_unless_given_and_may_exceed_the_corpus(index):
    assert len(index.search("honey")) == 3
    assert sorted(sources(index.search("honey", 100))) == sorted(FACTS)


@pytest.mark.parametrize(("query", "found"), [("", 0), (" \n", 0), ("is it the", 3), ("?!", 3), ("half \ud83d", 3)])
def test_odd_queries(index, query, found):
    assert len(index.search(query)) == found
    assert index.search(query, using="bm25") == []


def test_a_query_longer_than_the_window_is_read_to_its_end(index):
    assert sources(index.search("and so " * 300 + "what of the income tax?", 1)) == ["tax"]


def test_a_corpus_of_stop_words_is_searched_by_meaning():
    passage = Passage(text="To be or not to be")
    assert Index.from_passages([passage]).search("to be") == [passage]


def test_a_fact_at_the_end_of_a_long_text_is_found():
    filler = " ".join(f"Meeting {number} of the committee was adjourned." for number in range(80))
    index = Index.from_passages([Passage(text=f"{filler}\n\n{FACTS['bees']}", source="minutes")])
    assert (len(index) > 4, index.sources, index.location) == (True, 1, None)
    assert FACTS["bees"] in index.search("Which insects visit blossoms?", using="dense")[0].text


def test_threads_get_what_one_caller_gets(index):
    queries = [*FACTS, *FACTS.values(), "engine trouble"] * 2
    with ThreadPoolExecutor(11) as pool:
        assert list(pool.map(index.search, queries)) == [index.search(query) for query in queries]


def test_a_deep_copy_shares_the_index(index):
    assert copy.deepcopy({"index": index})["index"] is index


def test_bad_arguments_are_refused(index):
    with pytest.raises(UsageError, match="at least one passage"):
        index.search("honey", 0)
    with pytest.raises(UsageError, match="fused, dense, bm25"):
        index.search("honey", using="sparse")
    with pytest.raises(UsageError, match="nothing to index"):
        Index.from_passages([Passage(text=" ")])


def test_on_macos_the_ranking_is_the_same_without_faiss(index, monkeypatch):
    monkeypatch.setattr("veridic.retrieval.ranking._HAS_FAISS", False)
    monkeypatch.setitem(sys.modules, "faiss", None)
    plain = Index.from_passages(index.passages)
    assert plain.search("a sweet food", 4, using="dense") == index.search("a sweet food", 4, using="dense")


def test_ranking_by_words_starts_no_jax(tmp_path):
    """JAX would take most of the GPU's memory. The program itself can still import it."""
    (tmp_path / "jax").mkdir()
    (tmp_path / "jax/__init__.py").write_text("print('started')")
    (tmp_path / "jax/lax.py").touch()
    code = "from veridic.retrieval.ranking import Bm25; print(Bm25(['red', 'blue']).rank('blue', 1)); import jax.lax"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split() == ["[1]", "started"]
