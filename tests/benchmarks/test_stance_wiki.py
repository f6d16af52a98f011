import pytest

from veridic.errors import UsageError
from veridic.eval.benchmarks.stance_wiki import covers, passages
from veridic.types import Passage


def test_entries_that_explain_nothing_are_left_out(write):
    explanation = "A tram runs on rails in the street. " * 3
    folder = write("stance_wiki/wiki-vast.csv", f"topic,explanation\ntrams,{explanation}[1]\nbuses,buses\nboats,\n")
    assert passages(folder) == [Passage(text=explanation.strip(), source="trams")]


def test_an_absent_corpus_says_where_to_get_it(tmp_path):
    with pytest.raises(UsageError, match=r"Get it from https://\S+wiki-vast.csv"):
        passages(tmp_path)


@pytest.mark.parametrize(
    ("source", "covered"),
    [
        ("night trams", True),
        ("notes/Night_Trams.md", True),
        ("C:\\notes\\night-trams.txt", True),
        ("night trams/prices.md", False),
        ("night trams in Orva", False),
        ("trams", False),
        (None, False),
    ],
)
def test_a_target_is_covered_by_a_source_of_its_name(source, covered):
    assert covers([Passage(text="Night trams.", source=source)], "the Night Trams") is covered


def test_the_published_corpus_covers_few_rows(data, rows):
    corpus = passages(data)
    assert len(corpus) == 477 - 163 + 1
    assert {row["target"] for row in rows("semeval", "test") if covers(corpus, row["target"])} == {"Donald Trump"}
    assert sum(covers(corpus, row["target"]) for row in rows("vast", "test")) == 110
