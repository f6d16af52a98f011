"""Citations in `verify`'s `grounded`, on a scripted reader and a scripted chat model."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import veridic
from veridic.models.ledger import Ledger, recording
from veridic.programs.verify.grounded import GroundedVerify

from support.readers import WordReader, checking_names

MILL, BARN, WELL = "Ada built that mill.", "Bo painted this barn and it burned.", "Cy dug one well."
CONTEXT = [MILL, BARN, WELL]


def read(answer, context=CONTEXT):
    program = GroundedVerify()
    program.reader = WordReader()
    with recording(Ledger()):
        return program(answer=answer, context=context), program.reader.queries


def miscited(result):
    return [
        (each.text, [quote.passage for quote in each.evidence]) for each in result.findings if each.kind == "miscited"
    ]


def test_right_marks_cost_no_reading_and_change_no_score():
    (result, queries), (plain, same) = read("Ada built that mill [1]. Cy dug one well.[3]"), read(f"{MILL} {WELL}")
    assert (queries, result.scores, result.findings, plain.citations) == (same, plain.scores, [], None)
    assert [(each.claim, each.passages, each.supports) for each in result.citations] == [(0, [0], True), (1, [2], True)]
    assert [claim.statement for claim in result.claims] == ["Ada built that mill [1].", "Cy dug one well.[3]"]


@pytest.mark.parametrize(
    "answer",
    [
        "Ada built that mill [{}]. Cy dug one well [{}].",
        "Ada built that mill. [{}] Cy dug one well. [{}]",
        "Ada built that mill.\n[{}]\n\nCy dug one well.\n[{}]",
        "- [{}] Ada built that mill.\n- [{}] Cy dug one well.",
        "According to [{}], Ada built that mill. According to [{}], Cy dug one well.",
        "Ada built that mill [{}], Cy dug one well [{}].",
    ],
)
def test_swapped_marks_are_found_and_the_answer_stays_correct(answer):
    right, swapped = read(answer.format(1, 3))[0], read(answer.format(3, 1))[0]
    assert (miscited(right), miscited(swapped)) == ([], [("[3]", [0]), ("[1]", [2])])
    assert (swapped.verdict, swapped.reason, swapped.scores) == ("correct", None, right.scores)
    assert [each.supports for each in right.citations + swapped.citations] == [True, True, False, False]


@pytest.mark.parametrize(
    ("answer", "context", "supports", "findings"),
    [
        ("Ada built that mill [1].", [MILL, MILL], [True], []),
        ("Ada built that mill [2].", [MILL, MILL], [True], []),
        ("Ada built that mill [1][2].", [MILL, MILL, WELL], [True, True], []),
        ("Ada built this barn [1][2].", CONTEXT, [True, True], []),
        ("Ada built that barn [1][2].", CONTEXT, [True, True], []),
        ("Ada built this barn [1].", CONTEXT, [False], [("[1]", [1])]),
        ("Ada built that mill [1], and Ada burned [1].", [MILL, "Burned.", "And."], [True, False], [("[1]", [1])]),
        ("Ada built that mill [1][3].", CONTEXT, [True, False], []),
        ("Ada built that mill [1][9].", CONTEXT, [True, False], [("[9]", [0])]),
        ("Ada built that mill [9].", CONTEXT, [False], [("[9]", [0])]),
        ("Ada built that tower [2].", CONTEXT, [False], []),
        ("Ada built that tower [9].", CONTEXT, [False], [("[9]", [])]),
    ],
)
def test_which_marks_support_their_claim(answer, context, supports, findings):
    result, _ = read(answer, context)
    assert ([each.supports for each in result.citations], miscited(result)) == (supports, findings)


def test_marks_that_cannot_be_mapped_get_a_warning_and_no_finding():
    result, _ = read("Ada built that mill [2].", " ".join(CONTEXT))
    assert (result.verdict, result.findings, result.citations) == ("correct", [], None)
    assert result.warnings == [
        "The citations were not checked: the context is one text. Give it as a list of passages."
    ]


def test_a_list_of_sources_is_no_claim_but_may_name_a_false_one():
    result, _ = read(f"{MILL}\n\nSources:\n- mill.pdf\n- tower.pdf", [{"text": MILL, "source": "mill.pdf"}])
    assert (result.verdict, len(result.claims), miscited(result)) == ("correct", 1, [("- tower.pdf", [])])


PIECES = [" Ada built", " that mill", " tower", " thanks", ". ", "\n", "\n- ", "|", ",", "😀", "\nSources:\n", "---"]
PIECES += ["[1]", " [2]", " [9]", " (Source 3)", "【1†source】", "²", " According to [2], "]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=16).map("".join).filter(str.strip))
def test_claims_findings_and_citations_stand_in_the_answer_as_it_was_given(answer):
    result, _ = read(answer)
    assert all(answer[each.start : each.end] == each.statement for each in result.claims)
    assert all(first.end <= second.start for first, second in zip(result.claims, result.claims[1:], strict=False))
    assert all(answer[each.start : each.end] == each.text for each in [*result.findings, *(result.citations or ())])
    assert (result.verdict == "incorrect") == any(each.kind != "miscited" for each in result.findings)
    for citation in result.citations or ():
        claim = result.claims[citation.claim]
        assert claim.start <= citation.start < citation.end <= claim.end
        assert claim.verdict == "correct" or not citation.supports


def test_a_chat_model_reads_the_claim_beside_the_cited_passage_alone(server):
    server.script = checking_names
    context = ["Ines built the bridge.", "Tomas painted the barn.", "Nobody dug the well."]
    result = veridic.verify(answer="Ines built it [2].", context=context, method="grounded", **server.options)
    assert (result.verdict, miscited(result), result.usage.calls) == ("correct", [("[2]", [0])], 2)
    assert [text in server.prompts[-1] for text in context] == [False, True, False]


def test_a_mark_does_not_cite_what_follows_it_in_a_sentence_that_is_cut_in_two():
    first, second = (" ".join(f"{word}{number}" for number in range(55)) for word in ("mill", "well"))
    right, swapped = (read(f"{first} [{a}], {second} [{b}].", [first, second])[0] for a, b in ("12", "21"))
    assert len(right.claims) == 2 and "well0" in right.claims[0].statement
    assert (miscited(right), [mark for mark, _ in miscited(swapped)]) == ([], ["[2]", "[1]"])
