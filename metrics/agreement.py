"""A model's verdicts against a person's on a random sample, and what that says of the rows that nobody checked."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from veridic.metrics.intervals import RESAMPLES, Array, Estimate, Statistic


def krippendorff_alpha(first: Sequence[str], second: Sequence[str]) -> Statistic | None:
    """For two coders and nominal labels. None if both gave one label throughout, where it has no meaning."""
    labels = sorted({*first, *second})
    if len(labels) < 2:
        return None

    def line(one: str, other: str) -> list[int]:
        return [one != other, *((one == label) + (other == label) for label in labels)]

    def alpha(totals: Array) -> Array:
        given = totals[..., 1:].sum(-1)
        expected = (given**2 - (totals[..., 1:] ** 2).sum(-1)) / (given - 1)
        return np.asarray(1 - 2 * totals[..., 0] / expected)

    best, worst = [line(each, each) for each in labels], [line(*pair) for pair in pairwise(labels)]
    return Statistic(np.array([*map(line, first, second)], float), alpha, np.array(best, float), np.array(worst, float))


def corrected_shares(
    verdicts: Mapping[str, int],
    checked: Sequence[tuple[str, str]],
    labels: Sequence[str],
    seed: int = 0,
    whole: Sequence[tuple[str, str]] = (),
) -> dict[str, Estimate]:
    """The share of a whole file that the person would give each label.

    `verdicts` counts the model's over the file, and `checked` has its verdict and the person's label for each row of
    the sample. A verdict's unchecked rows are taken to divide as its checked ones do. The interval is Bayesian, with
    one imagined row for each verdict, shared among the labels.

    For a group within a file, `whole` is the file's sample. It divides a verdict of which the group has no checked row,
    and narrows no interval: the model may err otherwise in this group.
    """
    counts, others = Counter(checked), Counter(whole)
    generator, total = np.random.default_rng(seed), sum(verdicts.values())
    overall = np.array([sum(label == given for _, given in checked) for label in labels], float)
    value, draws = overall.copy(), np.tile(overall, (RESAMPLES, 1))
    for verdict, rows in verdicts.items():
        seen = np.array([counts[verdict, label] for label in labels])
        elsewhere = np.array([others[verdict, label] for label in labels])
        guide, unchecked = next(each for each in (seen, elsewhere, overall) if each.any()), rows - seen.sum()
        value += unchecked * guide / guide.sum()
        draws += generator.multinomial(unchecked, generator.dirichlet(seen + 1 / len(labels), RESAMPLES))
    lows, highs = np.quantile(draws / total, [0.025, 0.975], axis=0)
    return {
        label: Estimate(value=share, low=min(low, share), high=max(high, share), n=len(checked))
        for label, share, low, high in zip(labels, value / total, lows, highs, strict=True)
    }
