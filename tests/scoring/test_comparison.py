import pytest
from scipy import stats

from veridic.eval.comparison import compare


def test_every_pair_on_one_benchmark_is_tested(claims, scored):
    systems = [scored(name, claims("cici")) for name in "abc"] + [scored("d", claims("cici"), benchmark="other")]
    pairs = compare(systems)
    assert [pair.first + pair.second for pair in pairs] == ["ab", "ac", "bc"]
    assert (pairs[0].difference.value, pairs[0].t_p_value) == (0, None)


def test_a_clear_difference(claims, scored):
    (pair,) = compare([scored("a", claims("ci" * 20), metric="f1"), scored("b", claims("cc" * 20), metric="f1")])
    assert (pair.metric, pair.n, pair.difference.value) == ("f1", 40, pytest.approx(1 / 3))
    assert pair.difference.low > 0.15 and pair.p_value < 0.001
    assert (pair.t_statistic, pair.t_p_value) == pytest.approx(tuple(stats.ttest_rel([1, 1] * 20, [1, 0] * 20)))


def test_rows_pair_by_content_whatever_their_id_or_order(claims, scored):
    first, second = claims("!!cici", id="same"), claims("ciii!!", start=2)[::-1]
    for number, result in enumerate(second):
        result.input["id"] = number
    (pair,) = compare([scored("a", first), scored("b", second)])
    assert (pair.n, pair.difference.value) == (4, 0.25)


def test_equal_rows_pair_by_occurrence(claims, scored):
    (pair,) = compare([scored("a", claims("c") + claims("i") * 2), scored("b", claims("i") * 2)])
    assert (pair.n, pair.difference.value) == (2, 0.5)


def test_a_run_with_repeats_pairs_with_one_without(claims, scored):
    repeated = claims("cici", repeat=0) + claims("ciii", repeat=1)
    (pair,) = compare([scored("a", repeated), scored("b", claims("cicc"))])
    assert (pair.n, pair.difference.value) == (4, 0.125)


def test_a_mean_over_groups_is_compared_as_such(claims, scored):
    first, second = scored("a", claims("cicici"), mean_over="hops"), scored("b", claims("ciciic")[::-1])
    (pair,) = compare([first, second])
    assert (pair.metric, pair.difference.value) == ("mean_accuracy", 0.5)


def test_runs_without_common_rows_say_so(claims, scored):
    (pair,) = compare([scored("a", claims("ci")), scored("b", claims("ci", start=2))])
    assert (pair.n, pair.difference, pair.p_value) == (0, None, None)
