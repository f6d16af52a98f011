import io

import pytest
from rich.console import Console

from veridic.eval.comparison import compare
from veridic.eval.layout import figures
from veridic.eval.tables import print_tables
from veridic.metrics.intervals import Estimate


def printed(systems, width=80):
    output = io.StringIO()
    print_tables(systems, compare(systems), Console(file=output, width=width))
    return output.getvalue()


@pytest.mark.parametrize("width", [80, 100])
def test_every_score_is_whole_within_the_width(claims, scored, width):
    systems = [scored("direct", claims("cc!i" * 6)), scored("a-method-with-a-rather-long-name", claims("ciii" * 6))]
    text = printed(systems, width)
    assert max(map(len, text.splitlines())) <= width and "…" not in text
    for system in systems:
        for estimate in system.summary.metrics.values():
            value, low, high = figures(estimate)
            assert f"{value} {low.removeprefix('0')}–{high.removeprefix('0')}" in text
    assert text.index("a-method") < text.index("direct") < text.index("always correct")
    for expected in ("n=24", "accuracy by hops", "t-test p", "direct: Error rows, counted as wrong: 6 timeout."):
        assert expected in text


def test_false_abstentions_stand_beside_each_groups_score(stored, scored):
    labels = ("answered", "unanswerable")
    results = [stored(label, "unanswerable", reference="Ines", groups={"kind": label}) for label in labels]
    by_kind = (
        printed([scored("shy", results, job="answer")], 100).split("accuracy by kind")[1].split("other metrics")[0]
    )
    assert [line.count("1.00 .") for line in by_kind.splitlines() if line.startswith("shy")] == [2]


def test_different_rows_are_pointed_out(claims, scored):
    assert "did not run the same rows" in printed([scored("a", claims("ci")), scored("b", claims("cic"))])
    assert "did not run the same rows" not in printed([scored("a", claims("ci")), scored("b", claims("cc")[::-1])])


def test_many_pairs_are_cut_to_those_of_the_best_system(claims, scored):
    text = printed([scored(f"weak{number}", claims("ii")) for number in range(6)] + [scored("strong", claims("ci"))])
    assert "Of 21 pairs, those with strong" in text
    assert text.split("t-test p")[1].count("weak") == 6


def test_users_text_is_neither_markup_nor_control(stored, scored):
    system = scored("[/bold]\x1b[2J", [stored("correct", "correct", groups={"[red]": ":smile:"})], benchmark="[/x]")
    text = printed([system, system])
    assert "\x1b" not in text
    assert all(literal in text for literal in ("[/bold]", "[/x]", "[red]", ":smile:"))


@pytest.mark.parametrize(("value", "shown"), [(0.625, "0.62"), (0.00412, "0.0041"), (36, "36.0"), (1234.5, "1,234")])
def test_figures_keep_the_digits_that_matter(value, shown):
    assert figures(Estimate(value=value, low=value, high=value, n=1)) == (shown,) * 3
