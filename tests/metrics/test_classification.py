import numpy as np
import pytest
from sklearn import metrics as sklearn
from sklearn.calibration import calibration_curve

from veridic.metrics import classification
from veridic.metrics.calibration import calibration_error
from veridic.metrics.classification import Outcomes
from veridic.metrics.intervals import estimate

LABELS = ["favor", "against", "neutral"]


def outcomes(gold, verdicts):
    return Outcomes.of(gold, verdicts, [label == verdict for label, verdict in zip(gold, verdicts, strict=True)])


def estimated(statistic):
    return estimate(statistic, np.arange(len(statistic.columns)))


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
@pytest.mark.parametrize("seed", range(5))
def test_values_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    gold = random.choice(LABELS, 80, p=[0.6, 0.25, 0.15]).tolist()
    given = [label if random.random() < 0.4 else str(random.choice([*LABELS, "error"])) for label in gold]
    ours = outcomes(gold, [None if verdict == "error" else verdict for verdict in given])
    favor = {"labels": ["favor"], "average": "macro"}
    for statistic, expected in [
        (classification.accuracy(ours), sklearn.accuracy_score(gold, given)),
        (classification.hallucination_rate(ours), sklearn.zero_one_loss(gold, given)),
        (classification.balanced_accuracy(ours), sklearn.balanced_accuracy_score(gold, given)),
        (classification.precision(ours, "favor"), sklearn.precision_score(gold, given, **favor)),
        (classification.recall(ours, "favor"), sklearn.recall_score(gold, given, **favor)),
        (classification.mean_f1(ours, ["favor"]), sklearn.f1_score(gold, given, **favor)),
        (classification.mean_f1(ours, LABELS[:2]), sklearn.f1_score(gold, given, labels=LABELS[:2], average="macro")),
        (classification.mean_f1(ours), sklearn.f1_score(gold, given, labels=LABELS, average="macro")),
    ]:
        assert estimated(statistic).value == pytest.approx(expected)


def test_a_metric_without_its_rows_is_none():
    ours = outcomes(["neutral", "neutral"], ["neutral", "against"])
    assert classification.precision(ours, "favor") is None
    assert classification.recall(ours, "against") is None
    assert classification.mean_f1(ours, ["favor", "against"]) is None
    assert estimated(classification.mean_f1(ours)).value == pytest.approx(2 / 3)


def test_the_hallucination_interval_mirrors_that_of_accuracy():
    ours = outcomes(["favor"] * 9, ["favor"] * 7 + [None] * 2)
    right, wrong = estimated(classification.accuracy(ours)), estimated(classification.hallucination_rate(ours))
    assert (wrong.low, wrong.high) == pytest.approx((1 - right.high, 1 - right.low))


def test_calibration_error_worked_on_paper():
    # Bin (0.8, 0.9]: stated 0.9, half right. Bin (0.5, 0.6]: stated 0.6, right. The others state no probability.
    found = estimated(calibration_error([0.9, 0.9, 0.6, None, -2.3], np.array([True, False, True, True, True])))
    assert (found.value, found.n) == (pytest.approx(2 / 3 * 0.4 + 1 / 3 * 0.4), 3)
    assert calibration_error([None], np.array([True])) is None


def test_calibration_error_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    stated = random.random(500)
    right = random.random(500) < stated**2
    observed, promised = calibration_curve(right, stated, n_bins=10)
    expected = np.average(np.abs(observed - promised), weights=np.histogram(stated, 10, (0, 1))[0])
    assert estimated(calibration_error(stated.tolist(), right)).value == pytest.approx(expected)
