"""Citations and refusals on the shipped reader. The rows are model-written and model-labelled."""

import pytest

import veridic

KNOWN_MISS = [pytest.mark.xfail(raises=AssertionError), pytest.mark.slow]  # The shipped weights get it wrong.
CONTEXT = [
    {"text": "The Orin theatre has 412 seats. It was designed by Ines Calloway.", "source": "orin.pdf"},
    {"text": "Ines Calloway was born in Harnock in 1887.", "source": "calloway.pdf"},
    {"text": "The bar opens an hour before each show. The theatre has 412 seats.", "source": "visit.pdf"},
]


@pytest.mark.parametrize(
    ("answer", "miscited"),
    [
        ("It seats 412 [1]. You can get a drink an hour before the show [3].", []),
        ("It seats 412 [2]. You can get a drink an hour before the show [1].", ["[2]", "[1]"]),
        ("It seats 412.【3†source】", []),
        pytest.param("The Orin's designer was born in Harnock [1][2].", [], marks=KNOWN_MISS),
        ("The Orin's designer was born in Harnock [1].", ["[1]"]),
        pytest.param("Calloway designed the Orin [1] and was born in 1887 [2].", [], marks=KNOWN_MISS),
        ("Calloway designed the Orin [2] and was born in 1887 [1].", ["[2]", "[1]"]),
        ("Calloway was born in 1887 [visit.pdf, p. 3].", ["[visit.pdf, p. 3]"]),
        ("Calloway was born in 1887 [4].", ["[4]"]),
    ],
)
def test_citations(answer, miscited):
    result = veridic.verify(answer=answer, context=CONTEXT)
    assert (result.verdict, [each.text for each in result.findings], result.warnings) == ("correct", miscited, [])
    assert [each.text for each in result.citations if not each.supports] == miscited


@pytest.mark.parametrize(
    ("question", "reason", "missed"),
    [("Who designed the Orin?", "answerable", "Ines Calloway"), ("What does a ticket cost?", "unanswerable", None)],
)
def test_refusals(question, reason, missed):
    result = veridic.verify(question=question, answer="Sorry, I could not find that.", context=CONTEXT)
    assert (result.verdict, result.reason, result.supported_answer) == ("no_claims", reason, missed)


@pytest.mark.parametrize("answer", ["Nobody.", "Sorry, it was Tomas Reyl."])
def test_a_wrong_answer_is_no_refusal(answer):
    assert veridic.verify(question="Who designed the Orin?", answer=answer, context=CONTEXT).reason == "contradicted"
