"""Two versions of a bot."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import veridic
from veridic.jobs import JOBS
from veridic.review.pairing import paired
from veridic.types import Result

from support.commands import write_rows
from support.results import REPLIES, numbered, reply, stance, stored


def compared(before, after, **options):
    return veridic.compare(numbered(before), numbered(after), **options)


def run_of(*kinds):
    return [reply(kind, f"Question {n}?") for n, kind in enumerate(kinds)]


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        ("correct", "needless"),
        ("correct", "incorrect"),
        ("correct", "off_topic"),
        ("correct", "right_refusal"),
        ("cited", "miscited"),
        ("miscited", "incorrect"),
        ("right_refusal", "incorrect"),
        ("right_refusal", "needless"),
        ("needless", "incorrect"),
    ],
)
def test_which_reply_is_the_worse(better, worse):
    found = compared(run_of(better, worse, worse), run_of(worse, better, worse))
    assert (found.worse, found.better, found.same) == ([1], [2], 1)


def test_an_error_or_an_unchecked_refusal_is_neither_better_nor_worse():
    found = compared(run_of("correct", "error", "refusal", "correct"), run_of("error", "correct", "needless", "cited"))
    assert (found.worse, found.better, found.errors, found.changed) == ([], [], [1, 2], [3])
    assert [(each.before, each.after) for each in found.shares if each.name == "correct"] == [(0.5, 0.5)]
    with pytest.raises(veridic.UsageError, match="Every pair"):
        compared(run_of("correct", "error"), run_of("error", "correct"))


@given(
    st.lists(
        st.tuples(st.sampled_from(sorted({*REPLIES} - {"error"})), st.integers(0, 2), st.sampled_from([None, 1, "b"])),
        min_size=1,
        max_size=8,
    ),
    st.randoms(),
)
def test_a_run_in_another_order_is_the_same_run(rows, random):
    """Questions and ids repeat, or are missing. Refusals of one text differ in their context."""
    run = [reply(kind, f"Question {n}?", {"context": kind} | ({"id": own} if own else {})) for kind, n, own in rows]
    shuffled = random.sample(run, len(run))
    found = paired(numbered(run), numbered(shuffled), JOBS["verify"])
    assert [run[found.partners[place]] for place in range(len(run))] == shuffled
    assert (len(set(found.partners.values())), found.guessed, found.reworded) == (len(run), 0, 0)


def test_ids_pair_first_and_questions_pair_the_rest():
    before = [
        reply("correct", "Old words?", {"id": 7}),
        reply("correct", "Who?", {"id": "trace-1"}),
        reply("correct", "Gone?"),
    ]
    after = [
        reply("incorrect", " who? ", {"id": "trace-2"}),
        reply("needless", "New words?", {"id": "7"}),
        reply("correct", "New?"),
    ]
    found = compared(before, after)
    assert (found.pairs, found.paired_by_id, found.worse) == (2, 1, ["trace-2", "7"])
    assert (found.only_before, found.only_after) == ([3], [3]) and "different questions" in found.warnings[0]


def test_a_repeated_question_is_told_apart_by_its_context_or_else_with_a_warning():
    def run(*pairs):
        return [reply(kind, "Sum it up.", {"context": context}) for kind, context in pairs]

    before = run(("correct", "A"), ("incorrect", "B"))
    found = compared(before, run(("cited", "B"), ("cited", "A")))
    assert (found.better, found.same, found.warnings) == ([1], 1, [])
    assert "only the files' order" in compared(before, run(("cited", "C"), ("cited", "D"))).warnings[0]


def test_rows_without_a_question_pair_by_their_context():
    before, after = (
        [reply(kind, "", {"context": text}) for text in texts]
        for kind, texts in [("correct", "AB"), ("incorrect", "CA")]
    )
    assert compared(before, after).worse == [2]
    with pytest.raises(veridic.UsageError, match="`id` column"):
        compared(before[1:], after)


def test_stances_pair_within_a_target_and_only_change():
    before = [stance("favor", "tram", id=1), stance("against", "toll", id=1), stance("favor", "bus", id=1)]
    found = compared(before, [stance("against", "toll", id=1), stance("neutral", "tram", id=1)])
    assert (found.changed, found.worse, found.same, found.only_before) == ([1], [], 1, [1])
    assert {each.target: each.difference.value for each in found.shares if each.name == "favor"} == {
        "toll": 0,
        "tram": -1,
    }


def test_a_lost_answer_is_worse_and_another_answer_is_a_change():
    def run(*answers):
        verdicts = ["answered" if answer else "unanswerable" for answer in answers]
        return [Result(id=f"q{n}", verdict=verdict, answer=answers[n]) for n, verdict in enumerate(verdicts)]

    found = veridic.compare(run("Ines", "Ines", None), run(None, "Tomas", "Ines"))
    assert (found.worse, found.changed, found.better) == (["q0"], ["q1"], ["q2"])


def test_the_interval_is_paired():
    """Eight falls and no rise are beyond chance, though the two shares' own intervals overlap."""
    found = compared(run_of(*["correct"] * 50, *["incorrect"] * 50), run_of(*["correct"] * 42, *["incorrect"] * 58))
    share = next(each for each in found.shares if each.name == "faithfulness")
    assert (share.before, share.after, share.trend) == (0.5, 0.42, "worse")
    assert share.difference.low < share.difference.value == pytest.approx(-0.08) and share.difference.high < 0


def test_a_share_that_one_run_lacks_has_no_difference_and_groups_have_their_own():
    before = [reply("correct", team, {"team": team}) for team in "ab"]
    found = compared(before, [reply("cited", "a", {"team": "a"}), reply("incorrect", "b", {"team": "b"})], by="team")
    shares = {(each.group, each.name): each for each in found.shares}
    assert (shares[None, "citation_precision"].before, shares[None, "citation_precision"].difference) == (None, None)
    assert [shares[group, "correct"].difference.value for group in (None, "a", "b")] == [-0.5, 0, -1]


@pytest.fixture
def compare(cli):
    """Of 20 compared pairs, 10 are refused needlessly. One more has an error, and one row is new."""
    stored("old.jsonl", run_of(*["correct"] * 21))
    stored("new.jsonl", run_of(*["needless"] * 10, *["correct"] * 10, "error", "correct"))
    return lambda *flags: cli("compare", "old.jsonl", "new.jsonl", *flags)


def test_the_command_prints_a_table_or_json_and_writes_a_page(compare):
    done = compare()
    said = " ".join(done.out.split())
    assert done.status == 0 and "21 pairs, matched by question: 10 worse, 10 the same, 1 with an error." in said
    assert "0 before and 1 after" in said and "answerable 0.0% 50.0% +50.0 (" in said
    assert "1 correct → no_claims (answerable) Question 0?" in said
    assert "I cannot say." in Path("old-vs-new.html").read_text() and "old-vs-new.html" in done.err
    printed = json.loads(compare("--json").out)
    assert (printed["format_version"], printed["worse"], printed["better"]) == (1, [*range(1, 11)], [])
    assert printed == veridic.compare("old.jsonl", Path("new.jsonl")).model_dump()


@pytest.mark.parametrize(
    ("gate", "status"),
    [
        ("worse", 1),
        ("worse:0.49", 1),
        ("worse:50%", 0),
        ("changed:0.49", 1),
        ("error", 1),
        ("unpaired", 1),
        ("unpaired:0.05", 0),
        ("regression", 1),
        ("regression:answerable", 1),
        ("regression:faithfulness", 0),
        ("regression:citation_recall", 1),
        ("regression:0.1", 2),
        ("incorrect", 2),
    ],
)
def test_gates(compare, gate, status):
    assert compare("--fail-on", gate).status == status
    assert Path("old-vs-new.html").exists() == (status != 2)


def test_an_improvement_fails_no_gate(compare, cli):
    assert cli("compare", "new.jsonl", "old.jsonl", "--fail-on", "worse", "--fail-on", "regression").status == 0


def test_the_page_replaces_only_a_page(compare):
    Path("mine.html").write_text("Mine.")
    assert compare("-o", "mine.html").refused("not a report") and Path("mine.html").read_text() == "Mine."
    for name in ("old.jsonl", "new.jsonl"):
        assert compare("-o", name, "--force").refused("is the input")
    assert [compare("-o", "mine.html", *flags).status for flags in (["--force"], [])] == [0, 0]


def test_what_cannot_be_compared_is_refused(compare, cli):
    stored("stances.jsonl", [stance("favor", "tram")])
    assert cli("compare", "old.jsonl", "stances.jsonl").refused("verify", "stance")
    assert cli("compare", "stances.jsonl", "stances.jsonl", "--fail-on", "worse").refused("could never fail")
    assert compare("--by", "team").refused("no column 'team'")


def test_tables_are_compared_and_another_checker_is_warned_of(cli, server):
    rows = [{"user_input": f"Question {n}?", "response": "Yes.", "contexts": ["Yes."]} for n in range(3)]
    cli("verify", write_rows("old.jsonl", rows), "-o", "old.xlsx", *server.flags)
    cli("verify", write_rows("new.jsonl", rows[::-1]), "-o", "new.csv", *server.flags)
    cli("verify", "new.jsonl", "-o", "other.csv", "--max-tokens", 99, *server.flags)
    same = cli("compare", "old.xlsx", "new.csv")
    assert "3 the same" in same.out and "Warning" not in same.err
    assert "max_tokens: 1000, then 99" in cli("compare", "old.xlsx", "other.csv").err
    assert cli("compare", "old.xlsx", "new.csv", "-o", "new.csv.manifest.json", "--force").refused("is the input")
    assert "cot, then grounded" in compared([reply("correct", method="cot")], [reply("correct")]).warnings[0]
