"""`verify` as a metric and a reward for your own DSPy program. It runs on its own model, never on your program's."""

from collections.abc import Mapping
from typing import Any

import dspy

from veridic.api import load
from veridic.errors import UsageError
from veridic.integrations.explaining import faults_of, score_of


class Supported:
    """The share of an answer's claims that its context supports, from 0 to 1.

    A refusal gets 1 if the context does not answer the question. Any other answer without claims gets 0.

    The three names are your program's fields. The answer is the prediction's. The context and the question may be the
    prediction's, as after retrieval, or else the example's. `options` are those of `load`.
    """

    def __init__(
        self, answer: str = "answer", context: str = "context", question: str = "question", **options: Any
    ) -> None:
        self.__name__ = "supported"  # Trackers such as MLflow read it.
        self._names, self._checker = (answer, context, question), load("verify", **options)

    def __call__(
        self, example: Any, prediction: Any, trace: Any = None, pred_name: Any = None, pred_trace: Any = None
    ) -> Any:
        """As DSPy calls a metric: a share; when bootstrapping, whether all holds; for GEPA, the faults too."""
        share, feedback = self._judged(example, prediction)
        if pred_name is not None:
            return dspy.Prediction(score=share, feedback=feedback)
        return share if trace is None else share == 1

    def reward(self, arguments: Mapping[str, Any], prediction: Any) -> float:
        """For `dspy.Refine` and `dspy.BestOfN`."""
        return self._judged(arguments, prediction)[0]

    def _judged(self, given: Any, prediction: Any) -> tuple[float, str]:
        (answer, context, question), own = self._names, dict(prediction.items())
        fields = {**dict(given.items()), **own}
        if missing := answer if answer not in own else context if context not in fields else None:
            raise UsageError(f"There is no field {missing!r} among {', '.join(fields)}. Name yours in `Supported`.")
        if own[answer] is None or not str(own[answer]).strip():
            return 0.0, "The answer is empty."
        result = self._checker(answer=own[answer], context=fields[context], question=fields.get(question))
        return score_of(result), faults_of(result)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Supported":
        return self  # It is copied with the module that holds it, and has no state but its model.
