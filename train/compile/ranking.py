"""Scoring a search's candidates. Demos mostly shift a model's label bias, so each candidate is calibrated first."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import dspy

from veridic.batch.assembly import fingerprint
from veridic.errors import UsageError
from veridic.metrics.feedback import Accuracy
from veridic.programs.calibration import calibration_of, signals_of, uncalibrated
from veridic.programs.decision import Decision
from veridic.train.calibrating import fit_to
from veridic.train.compile.rows import Labelled


class Rated(NamedTuple):
    program: dspy.Module  # With its calibration, if it got one.
    score: float  # From 0 to 1.


@dataclass
class Ranking:
    """With `calibrates`, a candidate's score is the geometric mean of the probability that it gives the gold verdict,
    cross-validated. Without it, or under a metric that asks for more than the verdict, it is the mean of the metric.
    """

    rows: list[Labelled]
    metric: Accuracy
    decision: Decision
    counts: Mapping[str, int]  # Of the verdicts, in all of the user's rows.
    calibrates: bool
    seed: int
    threads: int
    rated: dict[tuple[str, str], Rated] = field(default_factory=dict)

    def rate(self, program: dspy.Module) -> Rated:
        """Score `program` with the LM of DSPy's context. No candidate is run twice."""
        program = uncalibrated(program)
        key = fingerprint(program), dspy.settings.lm.model
        if key not in self.rated:
            self.rated[key] = self._rated(program)
        return self.rated[key]

    def best(self) -> Rated:
        """The best of the candidates that were scored with the LM of DSPy's context. A tie goes to the first."""
        own = (each for (_, model), each in self.rated.items() if model == dspy.settings.lm.model)
        return max(own, key=lambda each: each.score)

    def _rated(self, program: dspy.Module) -> Rated:
        examples = [row.example for row in self.rows]
        ran = dspy.Evaluate(devset=examples, metric=self.metric, num_threads=self.threads, timeout=0)(program)
        score, calibration = ran.score / 100, calibration_of(program)
        if not (self.calibrates and calibration):
            return Rated(program, score)
        read, loss = [(gold.toDict(), signals_of(prediction)) for gold, prediction, _ in ran.results], math.inf
        with suppress(UsageError):  # Too many of its rows failed.
            calibration.fit, loss = fit_to(calibration, read, self.decision, self.seed, self.counts)
        return Rated(program, math.exp(-loss) if type(self.metric) is Accuracy else score)
