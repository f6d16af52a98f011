"""The reader's real course, from the public sets."""

from pathlib import Path

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.models.weights.hub import ModelFiles
from veridic.reader.tokens import vocabulary_in
from veridic.reader.wording import BASE
from veridic.train.reader import course
from veridic.train.reader.claims import passages_of
from veridic.train.reader.examples import Example
from veridic.train.reader.passages import sentences
from veridic.train.reader.sources import sources

from support.commands import read_rows

SETS = "ragtruth wice qags faithbench musique-hard markdown llm-aggrefact squad-noisy nq triviaqa confiqa"
SETS += " faitheval-counterfactual"


def long_sentences(texts):
    return {each for text in set(texts) for each in sentences(text) if len(each.split()) > 14}


def test_no_example_shares_a_sentence_with_the_context_of_a_test_row(data):
    rows = [row for name in SETS.split() for row in BENCHMARKS[name].rows("test", data)]
    rows += [row for file in (Path(__file__).parents[1] / "real/cases").glob("*.jsonl") for row in read_rows(file)]
    history, vocabulary = course.History(), vocabulary_in(ModelFiles(BASE).folder)
    drawn = course.drawn(sources(data / "reader"), 0.1, history, vocabulary, course.held_out(data))
    assert all(each.examples for each in history.drawn.values())
    rows += [{"context": row["text"]} for name in ("vast", "semeval") for row in BENCHMARKS[name].rows("test", data)]
    tested = long_sentences(text for row in rows if row.get("context") for text in passages_of(row))
    assert not tested & long_sentences(Example.model_validate_json(each.example).query.context for each in drawn)
