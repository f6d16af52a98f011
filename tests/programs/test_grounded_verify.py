"""The flow of `verify`'s `grounded`: on a scripted reader, and on a scripted chat model in its place."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import veridic
from veridic.models.ledger import Ledger, recording
from veridic.programs.calibration import Fit, Line
from veridic.programs.verify.grounded import GroundedVerify

from support import CONTEXT, QUESTION
from support.readers import WordReader, checked, field
from support.server import failure, fill, prompt_of

OPENED, DESIGNED = "The Orvane footbridge opened in 1931.", "It was designed by Ines Calloway."


def read(answer, context, threshold=0.5, **more):
    """The result, and the readings that it took."""
    program = GroundedVerify(threshold)
    program.reader = WordReader()
    with recording(Ledger()):
        return program(answer=answer, context=context, **more), program.reader.queries


PIECES = [
    "The mill",
    " opened",
    " thanks",
    " blue",
    ". ",
    "\n",
    "\n- ",
    "## ",
    "|",
    " **7**",
    " (é)",
    "😀",
    "-",
    " $5,",
    "```",
]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=16).map("".join)


@given(TEXTS.filter(str.strip), st.lists(TEXTS, max_size=2), st.floats(0.001, 0.999))
def test_verdict_claims_and_findings_agree_and_stand_in_their_texts(answer, context, threshold):
    result, _ = read(answer, context, threshold)
    failed = [claim for claim in result.claims if claim.verdict == "incorrect"]
    assert (result.verdict == "incorrect") == bool(failed) == bool(result.findings)
    assert (result.verdict == "no_claims") == (not result.claims)
    for claim in result.claims:
        own = [each for each in result.findings if claim.start <= each.start < each.end <= claim.end]
        assert answer[claim.start : claim.end] == claim.statement == claim["statement"]
        assert bool(own) == (claim in failed) == (claim.score < threshold)
        assert bool(claim.evidence) == any(map(str.strip, context))
        assert all(context[each.passage][each.start : each.end] == each.quote for each in claim.evidence)
    for finding in result.findings:
        assert answer[finding.start : finding.end] == finding.text
        assert not any(
            answer[max(cut - 1, 0) : cut + 1].isalnum() for cut in {finding.start, finding.end} - {0, len(answer)}
        )


def test_one_reading_marks_the_faulty_words_and_spares_the_other_sentences():
    result, queries = read(f"## Orvane\n\n{DESIGNED} The footbridge opened in **1932**.", ["No.", CONTEXT])
    (finding,) = result.findings
    assert (finding.text, finding.kind, len(queries)) == ("1932", "contradicted", 1)
    assert [(each.passage, each.quote, each.role) for each in finding.evidence] == [(1, OPENED, "refutes")]
    assert [claim.verdict for claim in result.claims] == ["correct", "correct", "incorrect"]


@pytest.mark.parametrize(("context", "verdict"), [("Thanks again.", "no_claims"), ("Thanks.", "incorrect")])
def test_a_sentence_that_seems_to_claim_nothing_is_still_checked(context, verdict):
    assert read("Thanks again!", context)[0].verdict == verdict


@pytest.mark.parametrize(("answer", "verdict"), [("Thanks again.", "no_claims"), ("The mill opened.", "incorrect")])
def test_a_strict_calibration_is_for_claims_alone(answer, verdict):
    program, lines = GroundedVerify(), {"correct": Line(offset=0, weights={}), "incorrect": Line(offset=3, weights={})}
    program.reader, program.calibration.fit = WordReader(), Fit(scores=lines, confidence=lines)
    with recording(Ledger()):
        assert program(answer=answer, context=answer).verdict == verdict


@pytest.mark.parametrize(("answer", "verdict"), [("The mill opened.", "incorrect"), ("No thanks.", "no_claims")])
def test_an_empty_context_supports_nothing(answer, verdict):
    assert read(answer, [], threshold=0.001)[0].verdict == verdict


def facts(count):
    return [f"Mill m{number} has w{number} wheels and stands by the river." for number in range(count)]


def test_facts_from_far_apart_meet_in_the_last_reading():
    result, queries = read("Ada met Bo.", " ".join(["Ada met someone.", *facts(400), "That was Bo."]))
    assert result.verdict == "correct" and len(queries) > 3
    assert all(fact in " ".join(query.context for query in queries) for fact in facts(400))


def test_ten_times_the_context_and_the_answer_cost_about_ten_times_as_much():
    costs = []
    for count in (400, 4000):
        answer = " ".join(facts(count)[::4]).removesuffix("river.") + "sea."
        result, queries = read(answer, " ".join(facts(count)))
        assert ([each.text for each in result.findings], len(result.claims)) == (["sea"], count // 4)
        costs.append(sum(len(query.context) + len(query.text) for query in queries))
    assert costs[1] < 12 * costs[0]


@pytest.fixture
def chat(server):
    """Verifies with a chat model whose `check` gives this reply."""

    def run(answer, reply, relevant="yes", **more):
        server.script = lambda body: (
            reply
            if "<given-answer>" in prompt_of(body)
            else fill(body, answer=relevant if "<response>" in prompt_of(body) else "Ines")
        )
        return veridic.verify(**{"answer": answer, "context": CONTEXT, "method": "grounded", **server.options, **more})

    return run


def test_a_chat_model_fills_the_same_result_in_one_call(chat):
    answer = f"Hello! It opened in 1932. {DESIGNED} It is blue."
    reply = checked(
        ("Hello!", "none", "none", "no claim"),
        ("It opened in 1932.", "footbridge opened in 1931", "1932", "contradicted"),
        (DESIGNED, DESIGNED, "none", "supported"),
        ("It is blue.", "none", "is blue", "unsupported"),
    )
    result = chat(answer, reply)
    assert [(each.text, each.kind, each.evidence[0].role) for each in result.findings] == [
        ("1932", "contradicted", "refutes"),
        ("is blue", "unsupported", "nearest"),
    ]
    assert result.findings[0].evidence[0].quote == OPENED and isinstance(result.findings[0], veridic.Finding)
    assert (result.verdict, result.reason, result.confidence, result.usage.calls) == (
        "incorrect",
        "contradicted",
        None,
        1,
    )
    assert result.supported_share == pytest.approx(1 / 3)


def test_a_quote_that_the_context_lacks_refutes_nothing(chat):
    result = chat("It is blue.", checked(("It is blue.", "The bridge is bright red.", "green", "contradicted")))
    assert [(each.text, each.kind, each.evidence[0].role) for each in result.findings] == [
        ("It is blue", "unsupported", "nearest")
    ]


def test_a_verdict_of_incorrect_that_names_no_fault_falls_on_what_was_left_out(chat):
    result = chat(f"{DESIGNED} It is blue.", checked((DESIGNED, DESIGNED, "none", "supported"), verdict="incorrect"))
    assert [claim.verdict for claim in result.claims] == ["correct", "incorrect"]


@pytest.mark.parametrize(("relevant", "reason"), [("yes", None), ("no", "off_topic")])
def test_a_supported_answer_must_be_relevant(chat, relevant, reason):
    reply = checked((OPENED, OPENED, "none", "supported"), (DESIGNED, DESIGNED, "none", "supported"))
    assert chat(CONTEXT, reply, relevant, question=QUESTION).reason == reason


def test_the_evidences_own_answer_is_found_without_the_given_one(chat, server):
    history, reply = ["Tell me about the Orvane footbridge."], checked(("Reyl", DESIGNED, "Reyl", "contradicted"))
    result = chat("Reyl", reply, question="Who designed it?", history=history)
    assert (result.supported_answer, "Reyl" in server.prompts[-1]) == ("Ines", False)
    assert history[0] in field(server.requests[-1], "question")


def test_one_part_that_fails_to_be_read_makes_an_error_row(server):
    server.script = lambda body: failure(400, "boom") if "m39 " in prompt_of(body) else fill(body)
    with pytest.raises(veridic.RowError, match="boom"):
        veridic.verify(answer=" ".join(facts(40)), context=CONTEXT, method="grounded", **server.options)


@pytest.mark.parametrize(("answer", "agrees"), [("ines.", 1), ("Not Ines", 0), ("Reyl", -1)])
def test_a_short_answer_agrees_with_the_contexts_own_only_if_it_says_no_more(chat, answer, agrees):
    result = chat(answer, checked((answer, DESIGNED, "none", "supported")), question=QUESTION)
    assert result.steps[-1].values["agrees"] == agrees
