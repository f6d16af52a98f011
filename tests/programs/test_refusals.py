"""Right and needless refusals in `verify`'s `grounded`, on a scripted reader."""

import re

import pytest

from veridic.models.ledger import Ledger, recording
from veridic.programs.verify.grounded import GroundedVerify
from veridic.reader.readings import Phrase

from support.readers import WordReader

QUESTION, REFUSAL = "Who built it?", "No thanks."
FILLER = [f"Mill m{number} stands by the river." for number in range(400)]
_ODDS = {"Bo": -1.0, "Tomas": 3.0, "Ines": 4.0, "yes": 3.0}


class NameReader(WordReader):
    """It answers a question with a name, and is surer of Ines. Asked "Is …", it says yes."""

    def __call__(self, query):
        reading = super().__call__(query)
        if query.is_question and (name := re.search("yes" if "Is " in query.text else "Ines|Tomas|Bo", query.context)):
            reading.phrases, reading.whole["unanswerable"] = [Phrase(*name.span(), 1.0)], -_ODDS[name[0]]
        return reading


def read(context, question=QUESTION):
    program = GroundedVerify()
    program.reader = NameReader()
    with recording(Ledger()):
        result = program(answer=REFUSAL, context=context, question=question)
    assert result.verdict == "no_claims"
    return result, [query.context for query in program.reader.queries if query.is_question]


@pytest.mark.parametrize("context", [FILLER, [" ".join(FILLER)]], ids=["short passages", "one text"])
def test_all_of_a_long_context_is_asked_and_the_surest_answer_is_the_missed_one(context):
    result, asked = read(["No thanks. Tomas saw it.", *context, "It is old. Ines built it."])
    assert (result.reason, result.supported_answer) == ("answerable", "Ines")
    assert [(each.passage, each.quote) for each in result.evidence] == [(len(context) + 1, "Ines built it.")]
    assert all(fact in " ".join(asked) for fact in FILLER) and len(asked) <= 11


@pytest.mark.parametrize(
    ("context", "readings"), [("No thanks. It is old.", 1), ("No thanks. Bo saw it.", 1), ([], 0), (" ", 0)]
)
def test_a_context_that_is_silent_unclear_or_empty_is_unanswerable(context, readings):
    result, asked = read(context)
    assert (result.reason, result.supported_answer, result.evidence, len(asked)) == ("unanswerable", None, [], readings)


def test_a_yes_comes_with_the_nearest_line():
    result, _ = read("No thanks. The mill is old.", "Is the mill old?")
    assert (result.supported_answer, [each.quote for each in result.evidence]) == ("yes", ["The mill is old."])


@pytest.mark.parametrize("question", [None, " "])
def test_without_a_question_there_is_no_reason(question):
    result, asked = read("No thanks. Ines built it.", question)
    assert (result.reason, asked) == (None, [])
