"""A sample for a person, and the figures from its labels."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from veridic.metrics.agreement import corrected_shares, krippendorff_alpha
from veridic.metrics.intervals import estimate

from support.commands import write_rows
from support.results import stance, stored
from support.server import prompt_of
from support.sheets import lines_of, relabel


@pytest.fixture
def sheet(cli, server):
    """Of 60 answers the model calls 15 incorrect, and 30 are."""
    rows = [{"response": f"- kind {n % 4}, {n}", "contexts": ["a", "b"], "label": "x"} for n in range(60)]
    server.script = lambda body: "incorrect" if "kind 0" in prompt_of(body) else "correct"
    cli("verify", write_rows("rows.jsonl", rows), "-o", "out.xlsx", *server.flags)
    server.requests.clear()

    def drawn(count, *flags):
        assert cli("sample", "out.xlsx", "-n", count, "-o", "sheet.csv", *flags).status == 0
        return [int(line["answer"][8]) > 1 for line in lines_of("sheet.csv")]

    return drawn


def test_a_sheet_is_random_hides_the_verdicts_and_replaces_nothing(sheet, cli):
    sheet(20)
    lines = lines_of("sheet.csv")
    assert list(lines[0]) == ["id", "answer", "context", "label", "veridic_result"]
    assert "correct" not in Path("sheet.csv").read_text() and {line["label"] for line in lines} == {""}
    ids = [int(line["id"]) for line in lines]
    assert len(set(ids)) == 20 and ids != sorted(ids) and max(ids) > 20
    assert cli("sample", "out.xlsx", "-o", "sheet.csv").refused("exists")
    assert cli("eval", "sheet.csv").refused("no labels yet")


def test_a_labelled_sheet_gives_agreement_and_corrected_shares_without_a_model(sheet, cli, server):
    relabel("sheet.csv", sheet(99))
    done = cli("eval", "sheet.csv", "--min", "krippendorff_alpha=0.8")
    assert (done.status, server.requests) == (1, [])
    words = " ".join(done.out.split())
    assert all(
        part in words for part in ("Verdict accuracy 0.75", "alpha 0.47", "incorrect 25.0% 50.0% (50.0% to 50.0%)")
    )


def test_a_sheet_is_tied_to_its_results(sheet, cli, server):
    relabel("sheet.csv", sheet(10))
    Path("out.xlsx.jsonl").rename("moved.jsonl"), Path("out.xlsx").unlink()
    assert cli("eval", "sheet.csv").refused("--results")
    assert cli("eval", "sheet.csv", "--results", "moved.jsonl").status == 0
    cli("verify", "-a", "x", "-c", "y", "-o", "other.jsonl", *server.flags)
    assert cli("eval", "sheet.csv", "--results", "other.jsonl").refused("was not drawn from")


def test_alpha_is_that_of_krippendorffs_worked_examples():
    for first, second, alpha in [("0100000010", "1110010000", 0.095), ("aabbdcccedda", "babbbccceddd", 0.692)]:
        found = estimate(krippendorff_alpha(first, second), np.arange(len(first)))
        assert found.low < found.value == pytest.approx(alpha, abs=5e-4) and found.value < found.high
    assert krippendorff_alpha("aa", "aa") is None


def test_corrected_shares_are_unbiased_and_their_intervals_cover():
    draw = random.Random(0)
    file = [("yes", "yes")] * 1500 + [("yes", "no")] * 200 + [("no", "no")] * 250 + [("error", "no")] * 50
    found = [
        corrected_shares(Counter(verdict for verdict, _ in file), draw.sample(file, 100), ["yes", "no"], seed)["no"]
        for seed in range(200)
    ]
    assert np.mean([each.value for each in found]) == pytest.approx(0.25, abs=0.01)
    assert 0.9 <= np.mean([each.low <= 0.25 <= each.high for each in found]) < 1


def test_each_target_and_group_is_corrected_by_its_own_labels(cli):
    """The model calls all of them favor, and is right only about the tram in the north."""
    wards = ["north"] * 6 + ["south"] * 2 + ["west"] * 2
    stored("out.jsonl", [stance("favor", target, ward, ward=ward) for ward in wards for target in ("tram", "toll")])
    cli("sample", "out.jsonl", "-o", "sheet.csv")
    known = {("tram", "north"): "favor", ("tram", "west"): ""}
    relabel("sheet.csv", [known.get((line["target"], line["text"]), "against") for line in lines_of("sheet.csv")])
    said = " ".join(cli("eval", "sheet.csv").out.split())
    assert "tram: 10 results, 8 labelled favor 100.0% 75.0% (60.0% to 80.0%)" in said
    assert "toll: 10 results, 10 labelled favor 100.0% 0.0% (0.0% to 0.0%)" in said
    said = " ".join(cli("eval", "sheet.csv", "--by", "Ward").out.split())
    assert (
        "north: 6 results, 6 labelled favor 100.0% 100.0% (" in said and "2 results, 0 labelled favor 100.0% - " in said
    )


def test_a_verdict_unchecked_in_a_group_divides_as_in_the_whole_sample_and_stays_uncertain():
    own = [("no", "no")] * 5
    found = corrected_shares({"yes": 95, "no": 5}, own, ["yes", "no"], whole=own + [("yes", "yes")] * 50)["yes"]
    assert found.value == 0.95 and found.low < 0.05
