import numpy as np
import pytest
from scipy import stats

from veridic.metrics.classification import Outcomes, balanced_accuracy, mean_f1
from veridic.metrics.intervals import estimate, mean, mean_of_parts, paired_difference, paired_t_test, rate


def of_rate(right, wrong, seed=0):
    return estimate(rate([1] * right + [0] * wrong), np.arange(right + wrong), seed)


@pytest.mark.parametrize(("right", "wrong"), [(9, 3), (50, 50), (990, 10)])
def test_a_rate_gets_the_clopper_pearson_interval(right, wrong):
    found, exact = of_rate(right, wrong), stats.binomtest(right, right + wrong).proportion_ci(method="exact")
    assert (found.low, found.high) == pytest.approx(exact, abs=0.05 * (exact.high - exact.low))


def test_the_interval_stays_open_when_all_rows_agree():
    assert (of_rate(12, 0).low, of_rate(12, 0).high) == (pytest.approx(0.025 ** (1 / 12), abs=0.02), 1)
    assert (of_rate(0, 12).low, of_rate(0, 12).high) == (0, pytest.approx(1 - 0.025 ** (1 / 12), abs=0.02))
    assert of_rate(1, 0).low < 0.2


@pytest.mark.parametrize("metric", [balanced_accuracy, mean_f1])
def test_a_rare_label_keeps_the_interval_wide(metric):
    gold = ["correct"] * 200 + ["incorrect"] * 2
    found = estimate(metric(Outcomes.of(gold, gold, [True] * 202)), np.arange(202))
    assert found.value == found.high == 1
    assert found.low < 0.85


def test_a_mean_agrees_with_scipys_bootstrap():
    values = np.random.default_rng(0).exponential(size=400)
    expected = stats.bootstrap((values,), np.mean, method="percentile", random_state=0).confidence_interval
    found = estimate(mean(values), np.arange(400))
    assert (found.low, found.high) == pytest.approx(expected, abs=0.012)


def test_intervals_of_balanced_accuracy_cover_the_truth_at_small_n():
    random = np.random.default_rng(0)
    gold = np.array(["a"] * 14 + ["b"] * 6)
    covered = 0
    for _ in range(200):
        right = random.random(20) < np.where(gold == "a", 0.95, 0.85)
        outcomes = Outcomes(gold, np.where(right, gold, "error"), right)
        found = estimate(balanced_accuracy(outcomes), np.arange(20))
        covered += found.low <= 0.9 <= found.high
    assert covered >= 190


def test_repeats_do_not_narrow_the_interval():
    once = [1] * 7 + [0] * 5
    assert estimate(rate(once * 5), np.tile(np.arange(12), 5)) == estimate(rate(once), np.arange(12))


def test_every_row_weighs_the_same_however_often_it_ran():
    found = estimate(rate([1, 1, 1, 0, 0]), np.array([0, 0, 0, 0, 1]))
    assert (found.value, found.n) == ((0.75 + 0) / 2, 2)


def test_rows_without_a_value_are_left_out():
    found = estimate(mean([2, None, 4, float("nan")]), np.arange(4))
    assert (found.value, found.n) == (3, 2)
    assert mean([None]) is None


def test_the_seed_fixes_the_interval():
    assert of_rate(7, 5, seed=1) == of_rate(7, 5, seed=1) != of_rate(7, 5, seed=2)


def test_a_mean_of_parts_weighs_each_part_alike():
    parts = [(np.array([0, 2, 3, 4]), rate([1, 1, 1, 0])), (np.array([1]), rate([0]))]
    found = estimate(mean_of_parts(parts, 6), np.arange(6))
    assert (found.value, found.n) == (0.375, 5)


def difference(wins, losses, ties):
    rows = np.arange(wins + losses + ties)
    first, second = [1] * wins + [0] * losses + [1] * ties, [0] * wins + [1] * losses + [1] * ties
    return paired_difference(rate(first), rows, rate(second), rows)


@pytest.mark.parametrize(("wins", "losses"), [(3, 0), (8, 3), (20, 10), (2, 9)])
def test_the_paired_p_value_is_mcnemars_mid_p(wins, losses):
    chance, fewer = stats.binom(wins + losses, 0.5), min(wins, losses)
    found, p_value = difference(wins, losses, 40)
    assert found.value == pytest.approx((wins - losses) / (wins + losses + 40))
    assert p_value == pytest.approx(2 * chance.cdf(fewer) - chance.pmf(fewer), abs=0.01)


def test_agreeing_on_a_few_rows_does_not_prove_equality():
    found, p_value = difference(0, 0, 12)
    assert found.low < -0.1 < found.value == 0 < 0.1 < found.high
    assert p_value > 0.9


def test_the_t_test_worked_on_paper():
    # Differences 1, 1, 0, 0: mean 0.5, standard error 0.5 / √3.
    t, p_value = paired_t_test(np.ones(4), np.array([0.0, 0, 1, 1]))
    assert (t, p_value) == pytest.approx((3**0.5, 2 * stats.t(3).sf(3**0.5)))
    assert paired_t_test(np.ones(4), np.ones(4)) is None
    assert paired_t_test(np.ones(1), np.zeros(1)) is None
