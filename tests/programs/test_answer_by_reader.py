"""The logic of `grounded` for `answer`, on a scripted reader. The texts are model-written."""

import re

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.ledger import Ledger, recording
from veridic.programs.answer.grounded import GroundedAnswer
from veridic.reader.heads import END, START, likeliest_phrases
from veridic.reader.readings import Phrase
from veridic.reader.tokens import CONTEXT, TEXT, Tokens

from support.readers import WordReader

FILLER = [f"Mill m{number} stands by the river." for number in range(400)]


class MarkingReader(WordReader):
    """Its phrases are the matches of a pattern. Two different ones are a conflict if the question asks who."""

    def __init__(self, pattern):
        super().__init__()
        self.pattern = pattern

    def __call__(self, query):
        reading, found = super().__call__(query), list(re.finditer(self.pattern, query.context))
        reading.phrases = [Phrase(*each.span(), 3.0) for each in found]
        is_conflict = "Who" in query.text and len({each[0] for each in found}) > 1
        reading.whole["conflict" if is_conflict else "answered" if found else "unanswerable"] = 4.0
        return reading


def answer(context, question="Who built it?", pattern=r"Ines(?:\sVenn)?|Tomas", **more):
    program = GroundedAnswer()
    program.reader = MarkingReader(pattern)
    with recording(Ledger()):
        result = program(question=question, context=context, **more)
    assert all(context[each.passage][each.start : each.end] == each.quote for each in result.evidence)
    return result, program.reader.queries


@pytest.mark.parametrize(
    ("question", "context", "verdict", "found", "quotes"),
    [
        ("Who?", ["It rained.", "Ines built it."], "answered", "Ines", ["Ines built it."]),
        ("Who?", ["It rained."], "unanswerable", [], []),
        ("Who?", ["Ines did.", "No, Tomas."], "conflict", ["Ines", "Tomas"], ["Ines did.", "No, Tomas."]),
        ("Names?", ["Ines did.", "So did Tomas."], "answered", "Ines and Tomas", ["Ines did.", "So did Tomas."]),
        ("Names?", ["Ines Venn did.", "Ines did."], "answered", "Ines Venn", ["Ines Venn did."]),
        ("Who?", ["By Ines\r\nVenn."], "answered", "Ines Venn", ["By Ines", "Venn."]),
    ],
)
def test_one_reading_gives_the_verdict_the_answer_and_its_lines(question, context, verdict, found, quotes):
    result, queries = answer(context, question)
    assert (result.verdict, result.answer or result.get("candidates") or []) == (verdict, found)
    assert [each.quote for each in result.evidence] == quotes and len(queries) == 1


def test_all_of_a_long_context_is_read_and_rivals_from_its_two_ends_meet():
    result, queries = answer(["Ines built it.", *FILLER, "It is by Tomas."])
    assert (result.verdict, result.candidates) == ("conflict", ["Ines", "Tomas"])
    assert all(fact in " ".join(each.context for each in queries) for fact in FILLER)
    assert max(len(each.context.split()) for each in queries) <= 610


def test_a_phrase_never_leaves_its_passage():
    assert answer(["It is by Ines", "Venn rain"], pattern=r"Ines\s\S+ Venn")[0].answer == "Ines"


def test_yes_is_an_answer_with_the_line_that_bears_on_the_question():
    result, _ = answer(["It rained. The mill is old."], "Is the mill old?", "^yes")
    assert (result.answer, [each.quote for each in result.evidence]) == ("yes", ["The mill is old."])


@pytest.mark.parametrize("others", [1, 300])
def test_the_least_faulty_option_is_the_answer_however_many_there_are(others):
    result, queries = answer(["Ines built it."], choices=[*(f"Person p{n}" for n in range(others)), "Ines built"])
    assert (result.answer, len(queries)) == ("Ines built", 1 if others == 1 else 2)


@given(st.lists(st.text(max_size=30), min_size=1, max_size=3), st.sampled_from([r"\S+", r"(?s).{1,9}"]))
def test_any_phrases_of_any_context_give_quotes_from_it(context, pattern):
    result, _ = answer(context, pattern=pattern)
    assert bool(result.evidence) == (result.verdict != "unanswerable")


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 4)), min_size=1, max_size=5), st.randoms())
def test_marked_phrases_come_first_and_none_runs_into_the_next(gaps_and_lengths, draw):
    outputs, wanted, end = torch.full((50, END + 1), -8.0), set(), 0
    for gap, length in gaps_and_lengths:
        wanted.add((start := end + gap, end := start + length))
        outputs[start, START], outputs[end - 1, END] = draw.uniform(1, 9), draw.uniform(1, 9)
    places = torch.arange(50)
    tokens = Tokens(places, torch.stack([places, places + 1], 1), torch.where(places < 48, CONTEXT, TEXT))
    assert {each[:2] for each in likeliest_phrases(tokens, outputs) if each.odds > 0} == wanted
