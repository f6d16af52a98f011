"""Fitting a calibration: two logistic regressions, from a row's signals to its scores and to its confidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.utils.class_weight import compute_sample_weight

from veridic.errors import UsageError
from veridic.metrics.answers import is_right
from veridic.metrics.intervals import Array
from veridic.programs.calibration import (
    MARGIN,
    Calibration,
    Fit,
    Line,
    Signals,
    log_odds,
)
from veridic.programs.decision import Decision

FEWEST_OF_A_VERDICT = 2
_FOLDS = 5
_LEAST_CHANCE = 0.02  # A floor under the gold's probability in the loss, so that no single row decides a search.
_SIGNAL_SCALE = 0.5  # The confidence regularises the signals more than the margin: the lower this is, the more so.


class Fitted(NamedTuple):
    fit: Fit
    loss: float  # The log-loss on rows that the scores were not fitted on. Every verdict weighs the same.


def fit_to(
    calibration: Calibration,
    read: Sequence[tuple[Mapping[str, Any], Signals | None]],
    decision: Decision,
    seed: int,
    counts: Mapping[str, int] | None = None,
) -> Fitted:
    """`read` holds labelled rows, each with the program's signals for it. A row without any counts as wrong."""
    scored = [(gold, signals) for gold, signals in read if signals]
    values, labels = [signals.values for _, signals in scored], [gold["label"] for gold, _ in scored]
    winnable = [is_right(gold, gold["label"], signals.answer) for gold, signals in scored]
    balance = 0.5 if decision.abstentions else 1.0  # Or two ways to abstain would outweigh answering.
    fit, loss = fitted(calibration, values, labels, seed, winnable, balance, counts)
    return Fitted(
        fit, float(np.average([loss, -np.log(_LEAST_CHANCE)], weights=[len(scored), len(read) - len(scored)]))
    )


def fitted(
    calibration: Calibration,
    signals: Sequence[Mapping[str, float]],
    labels: Sequence[str],
    seed: int,
    winnable: Sequence[bool] | bool = True,
    balance: float = 1.0,
    counts: Mapping[str, int] | None = None,
) -> Fitted:
    """At a `balance` of 1 every verdict weighs the same in the scores, however rare, and at 0 every row does. The
    confidence follows the rows as they are, or the `counts` of the verdicts in the rows that they were drawn from.

    A row is not `winnable` if its answer is wrong, so that even the gold verdict would not make it right. It counts
    against the confidence, and has no say in the scores.
    """
    usable = np.broadcast_to(winnable, len(labels))
    have = Counter(label for label, use in zip(labels, usable, strict=True) if use)
    rarest = min(calibration.verdicts, key=have.__getitem__)
    if have[rarest] < FEWEST_OF_A_VERDICT:
        lack = f"{rarest} has {have[rarest]}"
        raise UsageError(f"calibrate needs {FEWEST_OF_A_VERDICT} scored rows of each verdict, and {lack}. Give more.")
    # The reader gives some of a method's signals, and a chat model others.
    calibration = Calibration(calibration.verdicts, [name for name in calibration.signals if name in signals[0]])
    table, gold = np.array([[values[name] for name in calibration.signals] for values in signals]), np.array(labels)

    # How often a verdict is right is learned from rows that its scores were not fitted on.
    chosen, margins, chances = gold.astype(object), np.zeros(len(gold)), np.zeros(len(gold))
    folds, kept = StratifiedKFold(min(_FOLDS, have[rarest]), shuffle=True, random_state=seed), np.flatnonzero(usable)
    lost = np.array_split(np.flatnonzero(~usable), folds.get_n_splits())
    for (inside, outside), unwinnable in zip(folds.split(kept, gold[kept]), lost, strict=True):
        seen = kept[inside]
        trial = Calibration(calibration.verdicts, calibration.signals)
        trial.fit = Fit(scores=_score_lines(calibration.signals, table[seen], gold[seen], balance), confidence={})
        for row in [*kept[outside], *unwinnable]:
            scores = trial.scores(signals[row]) or {}
            chosen[row] = max(scores, key=scores.__getitem__)
            margins[row], chances[row] = log_odds(scores[chosen[row]]), scores[gold[row]] * usable[row]
    even = compute_sample_weight("balanced", gold)
    row_weights = even * [counts[label] for label in labels] if counts else np.ones(len(gold))
    confidence = _confidence_lines(
        calibration, chosen, margins, table, (chosen == gold) & usable, row_weights / row_weights.mean()
    )
    fit = Fit(scores=_score_lines(calibration.signals, table[kept], gold[kept], balance), confidence=confidence)
    return Fitted(fit, float(np.average(-np.log(np.maximum(chances, _LEAST_CHANCE)), weights=even)))


def _score_lines(names: Sequence[str], table: Array, gold: Array, balance: float) -> dict[str, Line]:
    centre, spread = table.mean(axis=0), np.maximum(table.std(axis=0), 1e-3)
    row_weights = compute_sample_weight("balanced", gold) ** balance
    model = LogisticRegression(max_iter=1000).fit((table - centre) / spread, gold, sample_weight=row_weights)
    weights = model.coef_ / spread
    lines = [
        Line(offset=offset - row @ centre, weights=dict(zip(names, row, strict=True)))
        for offset, row in zip(model.intercept_, weights, strict=True)
    ]
    if len(model.classes_) == 2:  # One line then stands for the second verdict against the first.
        lines.insert(0, Line(offset=0, weights={}))
    return dict(zip(map(str, model.classes_), lines, strict=True))


def _confidence_lines(
    calibration: Calibration, chosen: Array, margins: Array, signals: Array, right: Array, row_weights: Array
) -> dict[str, Line]:
    """The margin has one slope for all verdicts, and each has its own in the signals.

    A right and a wrong row are added, so that a few rows never give certainty.
    """
    centre, spread = signals.mean(axis=0), np.maximum(signals.std(axis=0), 1e-3) / _SIGNAL_SCALE
    own = np.column_stack([np.ones(len(signals)), (signals - centre) / spread])
    table = np.column_stack([margins, *(own * (chosen == verdict)[:, None] for verdict in calibration.verdicts)])
    typical = table.mean(axis=0)
    model = LogisticRegression(max_iter=1000).fit(
        [*table, typical, typical], [*right, True, False], [*row_weights, 1, 1]
    )
    slope, blocks = model.coef_[0, 0], model.coef_[0, 1:].reshape(len(calibration.verdicts), -1)
    return {
        verdict: Line(
            offset=model.intercept_[0] + block[0] - block[1:] / spread @ centre,
            weights={MARGIN: slope, **dict(zip(calibration.signals, block[1:] / spread, strict=True))},
        )
        for verdict, block in zip(calibration.verdicts, blocks, strict=True)
    }
