"""What a run comes to: its shares, by target and group, and the gates on them."""

import json

import numpy as np
import pytest
from scipy.stats import binomtest

import veridic
from veridic.metrics.intervals import share_of

from support.commands import write_rows
from support.results import REPLIES, reply, stance, stored
from support.server import prompt_of


def counts(results, **options):
    return {each.name: (each.count, each.total) for each in veridic.shares(results, **options).shares}


@pytest.fixture
def verify(cli, server, monkeypatch):
    """The command, with a checker that gives these results."""

    def run(results, *flags):
        monkeypatch.setattr("veridic.cli.running._results", lambda *_: results)
        rows = write_rows("rows.jsonl", [each.input for each in results])
        return cli("verify", rows, "--method", "grounded", *server.flags, *flags)

    return run


def test_faithfulness_refusals_and_off_topic_replies_are_counted_apart():
    found = counts([reply(kind) for kind in REPLIES])
    assert (found["correct"], found["incorrect"], found["error"]) == ((3, 9), (2, 9), (1, 9))
    assert (found["faithfulness"], found["answerable"], found["off_topic"]) == ((3, 4), (1, 9), (1, 9))


def test_citation_recall_counts_claims_once_and_only_in_replies_that_cite():
    twice = reply("cited")
    twice.claims, twice.citations = twice.claims * 3, twice.citations * 2
    found = counts([twice, reply("miscited"), reply("correct"), reply("correct", citations=[])])
    assert (found["citation_precision"], found["citation_recall"]) == ((2, 3), (1, 5))


def test_what_a_method_does_not_look_for_has_no_share():
    assert set(counts([reply("correct", claims=None)])) == {
        "correct",
        "incorrect",
        "no_claims",
        "error",
        "faithfulness",
    }


def test_the_summary_of_a_verify_run(verify):
    results = [reply(kind, decided_by="reader") for kind in ("cited", "miscited", "needless", "refusal")]
    results += [reply("incorrect", repair=kind, decided_by="chat") for kind in ("removed", "nothing_left")]
    said = " ".join(verify(results).err.split())
    for part in (
        "Faithfulness 50.0% (6.8–93.2) 2 of 4 replies that make claims",
        "Needless refusals 16.7%",
        "Off-topic replies 0.0%",
        "Citation precision 50.0%",
        "Citation recall 50.0%",
        "Repaired by removing 50.0% (1.3–98.7) 1 of 2 faulty replies Nothing left after repair 50.0%",
        "Escalated 33.3%",
        "neither a right nor a needless refusal: 1.",
    ):
        assert part in said


@pytest.mark.parametrize(
    ("kind", "gate"),
    [("miscited", "miscited"), ("needless", "answerable"), ("off_topic", "off-topic"), ("incorrect", "contradicted")],
)
def test_a_gate_on_a_reason_or_a_finding(verify, kind, gate):
    results = [reply(kind), reply("cited"), reply("right_refusal"), reply("correct")]
    assert [verify(results, "--fail-on", gate + share).status for share in ("", ":0.24", ":25%")] == [1, 1, 0]
    assert verify(results[1:], "--fail-on", gate).status == 0


def test_a_gate_that_can_catch_nothing_says_so(verify, cli, server):
    assert "checked nothing" in verify([reply("correct")], "--fail-on", "miscited").err
    assert cli("verify", "rows.jsonl", "--fail-on", "answerable", *server.flags).refused("could never fail", "direct")
    assert cli("stance", "-t", "a", "--target", "b", "--fail-on", "miscited").refused("favor") and not server.requests


def test_targets_are_never_pooled_and_groups_stand_under_them(cli, server):
    server.script = lambda body: "favor" if "tram" in prompt_of(body) and "North" in prompt_of(body) else "against"
    wards = ["North", "North\n", "\x1b[2JSouth", None]
    rows = write_rows("rows.jsonl", [{"text": f"From {ward}", "Ward": ward} for ward in wards])
    said = cli("stance", rows, "--target", "tram", "--target", "toll", "--by", "ward", *server.flags).err
    lines = [" ".join(line.split()) for line in said.splitlines()]
    start = lines.index("8 results, on 2 targets.") + 2
    assert [line.partition("%")[0] for line in lines[start : start + 5]] == [
        "tram 4 50.0",
        "\\x1b[2JSouth 1 0.0",
        "North 2 100.0",
        "(blank) 1 0.0",
        "toll 4 0.0",
    ]


def test_a_long_table_says_what_it_leaves_out(verify):
    said = verify([reply("correct", columns={"n": n}) for n in range(100)], "--by", "n").err
    assert "41 more lines" in said and said.index("\n  9 ") < said.index("\n  10 ")


def test_an_unknown_column_is_refused_before_any_row_runs(cli, server):
    rows = write_rows("rows.jsonl", [{"text": "a"}, {"text": "b", "ward": 1}])
    assert cli("stance", rows, "--target", "x", "--by", "town", *server.flags).refused("'town'", "text, target, ward")
    assert not server.requests
    assert cli("stance", rows, "--target", "x", "--by", "ward", "-o", "out.csv", *server.flags).status == 0
    assert cli("report", "out.csv", "--by", "town").refused("no column 'town'")


def test_shares_in_python_from_a_path_results_or_their_dicts(cli, capsys):
    results = [stance("favor", "tram", ward=1), stance("against", "tram", ward="1"), stance("favor", "toll", ward=2)]
    found = veridic.shares(results, by="ward")
    assert found == veridic.shares(stored("out.jsonl", results), "ward")
    assert found == veridic.shares((json.loads(each.model_dump_json()) for each in results), "ward")
    favor = [(each.target, each.group, each.value) for each in found.shares if each.name == "favor"]
    assert favor == [("tram", None, 0.5), ("tram", "1", 0.5), ("toll", None, 1), ("toll", "2", 1)]
    assert veridic.shares(results, by="target").shares == veridic.shares(results).shares
    assert (found.total, capsys.readouterr()) == (3, ("", ""))


@pytest.mark.parametrize(
    ("results", "cause"),
    [
        ([], "no verdict"),
        (["a.jsonl"], r"results\[0\]"),
        (7, "a path or a list"),
        ([reply("correct"), stance("favor", "x")], "'favor'"),
    ],
)
def test_what_is_not_one_jobs_results_is_refused(results, cause):
    with pytest.raises(veridic.UsageError, match=cause):
        veridic.shares(results)


@pytest.mark.parametrize(("hits", "misses"), [(0, 1), (1, 0), (3, 7), (0, 50), (999, 1)])
def test_a_rates_interval_is_clopper_and_pearsons(hits, misses):
    found, exact = share_of({(1, 1): hits, (0, 1): misses}), binomtest(hits, hits + misses).proportion_ci()
    assert (found.low, found.high) == pytest.approx(exact, abs=1e-9)


def test_claims_that_fall_together_widen_the_interval():
    together, apart = share_of({(10, 10): 10, (0, 10): 10}), share_of({(1, 1): 10, (0, 1): 10})
    assert np.allclose([together.low, together.high], [apart.low, apart.high], atol=0.02)
