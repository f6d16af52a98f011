"""How often the 95% intervals hold the true value, on simulated rows of three labels.

python benchmarks/coverage_of_intervals.py
"""

import numpy as np

from veridic.metrics.classification import Outcomes, accuracy, balanced_accuracy, mean_f1
from veridic.metrics.intervals import estimate

LABELS = np.array(["favor", "against", "neutral"])
SHARES = np.array([0.5, 0.3, 0.2])
TRIALS = 500


def coverage(n: int, recall: float) -> dict[str, float]:
    random = np.random.default_rng(0)
    joint = SHARES[:, None] * np.where(np.eye(3), recall, (1 - recall) / 2)
    macro_f1 = np.mean(2 * np.diag(joint) / (joint.sum(axis=0) + joint.sum(axis=1)))
    truths = {accuracy: recall, balanced_accuracy: recall, mean_f1: macro_f1}
    held = dict.fromkeys(truths, 0)
    for trial in range(TRIALS):
        gold, verdict = np.divmod(random.choice(9, n, p=joint.ravel()), 3)
        outcomes = Outcomes(LABELS[gold], LABELS[verdict], gold == verdict)
        for metric, truth in truths.items():
            statistic = metric(outcomes)
            assert statistic is not None
            found = estimate(statistic, np.arange(n), trial)
            held[metric] += bool(found.low <= truth <= found.high)
    return {metric.__name__: count / TRIALS for metric, count in held.items()}


if __name__ == "__main__":
    for n in (12, 50, 200):
        for recall in (0.6, 0.95):
            print(f"n={n}, true accuracy {recall}: {coverage(n, recall)}")
