"""From a program's raw signals to its verdict, and to the chance that this verdict is right."""

import logging
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import dspy
from dspy.predict.parameter import Parameter
from pydantic import BaseModel, ConfigDict

from veridic.programs.calls import disown
from veridic.programs.leaning import FLOOR, lean_of, logs_of
from veridic.signatures.anchors import Anchors
from veridic.types import Step

MARGIN = "margin"
_warn_once = cache(logging.getLogger(__name__).warning)


class Signals(Step):
    """All that a calibration reads, so that it can be fitted again without the model."""

    stage: str = "signals"
    values: dict[str, float]
    answer: str | None = None  # What the program would answer, whether or not it did.


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    offset: float
    weights: dict[str, float]

    def at(self, values: Mapping[str, float]) -> float:
        return self.offset + sum(weight * values[name] for name, weight in self.weights.items())


class Fit(BaseModel):
    """Each verdict's log-score as a line in the signals; its log-odds of being right as one in those and its margin."""

    model_config = ConfigDict(extra="forbid")

    scores: dict[str, Line]
    confidence: dict[str, Line]


class Calibration(Parameter):
    """Saved and loaded with its program. Without a `fit`, it only takes out the lean that shows on its `anchors`."""

    def __init__(self, verdicts: Sequence[str], signals: Sequence[str] | None = None, anchors: Anchors = ()) -> None:
        self.anchors = anchors
        self.verdicts = tuple(verdicts)
        self.signals = tuple(signals or verdicts)
        self.fit: Fit | None = None
        self._own: tuple[Fit | None, str, Sequence[dspy.Predict]] | None = None

    def only_on(self, model: str, stages: Sequence[dspy.Predict]) -> None:
        """For a program that runs on whatever LM its user gives it. The present fit holds for `model` alone."""
        self._own = (self.fit, model, stages)

    @property
    def _holds(self) -> bool:
        if self._own is None or self._own[0] is not self.fit:
            return True
        _, model, stages = self._own
        names = {str(getattr(stage.lm or dspy.settings.lm, "model", "")) for stage in stages}
        if others := sorted(name for name in names if not f"/{name}".endswith(f"/{model}")):
            _warn_once(f"The program was compiled on {model}. Its calibration is not used on {others[0]}.")
        return not others

    def scores(self, values: Mapping[str, float]) -> dict[str, float] | None:
        if self.fit is None or not self._holds:
            return None
        return softmax({verdict: self.fit.scores[verdict].at(values) for verdict in self.verdicts})

    def confidence(self, verdict: str, scores: Mapping[str, float], values: Mapping[str, float]) -> float | None:
        if self.fit is None or not self._holds:
            return None
        return sigmoid(self.fit.confidence[verdict].at({**values, MARGIN: log_odds(scores[verdict])}))

    def evened(self, stage: dspy.Predict, reply: dspy.Prediction, field: str) -> dict[str, Any]:
        """The `verdict` and `scores` that a deciding stage's reply amounts to."""
        scores = reply.get("scores")
        lean = lean_of(stage, self.anchors) if scores and self.anchors and not (self.fit and self._holds) else {}
        even = lean and softmax({label: log - lean[label] for label, log in logs_of(scores).items()})
        if not even or math.isclose(min(even.values()), max(even.values())):  # A full tie would decide nothing.
            return {"verdict": reply[field], "scores": scores}
        if (verdict := max(even, key=even.__getitem__)) != reply[field]:
            disown([reply])
        return {"verdict": verdict, "scores": even}

    def applied(self, prediction: dspy.Prediction) -> dspy.Prediction:
        """For a method whose result is a label, and whose signals are the logarithms of its scores."""
        if self.fit is None or not self._holds:
            return prediction
        signals = signals_of(prediction)
        scores = signals and self.scores(signals.values)
        if not (signals and scores):
            prediction.warnings.append("The model gave no scores, so the program's calibration was not applied.")
            return prediction
        verdict = max(scores, key=scores.__getitem__)
        confidence, steps = self.confidence(verdict, scores, signals.values), prediction.steps
        steps = [*(step for step in steps if step is not signals), signals]
        return dspy.Prediction(
            **dict(prediction) | {"verdict": verdict, "scores": scores, "confidence": confidence, "steps": steps}
        )

    def misfit(self, fit: Fit) -> str | None:
        if not fit.scores.keys() == fit.confidence.keys() == set(self.verdicts):
            return f"is not for the verdicts {', '.join(self.verdicts)}"
        known = [(fit.scores, set(self.signals)), (fit.confidence, {*self.signals, MARGIN})]
        if any(not line.weights.keys() <= names for lines, names in known for line in lines.values()):
            return "reads a signal that the method does not give"
        return None

    def reset(self) -> None:
        self.fit = None

    def turn_off(self) -> None:
        """The scores are then the model's own."""
        self.fit, self.anchors = None, ()

    def dump_state(self, json_mode: bool = True) -> dict[str, Any]:
        return {"fit": self.fit and self.fit.model_dump()}

    def load_state(self, state: Mapping[str, Any]) -> None:
        fit = None if state["fit"] is None else Fit.model_validate(state["fit"])
        if fit and (fault := self.misfit(fit)):
            raise ValueError(f"The calibration {fault}.")
        self.fit = fit


def calibration_of(program: dspy.Module) -> Calibration | None:
    return next((each for each in program.parameters() if isinstance(each, Calibration)), None)


def uncalibrated(program: dspy.Module) -> dspy.Module:
    """A copy whose verdicts and scores are the model's own."""
    program = program.deepcopy()
    if calibration := calibration_of(program):
        calibration.turn_off()
    return program


def signals_of(prediction: dspy.Prediction) -> Signals | None:
    if recorded := [step for step in prediction.get("steps") or () if isinstance(step, Signals)]:
        return recorded[-1]
    scores = prediction.get("scores")
    return Signals(values=logs_of(scores)) if scores else None


def softmax(logits: Mapping[str, float]) -> dict[str, float]:
    top = max(logits.values())
    total = sum(math.exp(logit - top) for logit in logits.values())
    return {name: math.exp(logit - top) / total for name, logit in logits.items()}


def sigmoid(logit: float) -> float:
    return (1 + math.tanh(logit / 2)) / 2


def log_odds(probability: float) -> float:
    return math.log(max(probability, FLOOR) / max(1 - probability, FLOOR))
