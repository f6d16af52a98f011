"""A number of calls that may be made, and the LM that keeps to it."""

import threading
from collections.abc import Callable
from typing import Any, Self

from veridic.errors import RowError, UsageError
from veridic.models.engine import Engine
from veridic.models.lm import ChatModel


class Budget:
    """Cached calls count too, so a compile that is run again makes the same choices and needs no new call.

    DSPy's optimizers swallow exceptions. So an error that should end the run is kept, and `check` raises it again.
    """

    def __init__(self, calls: int, on_call: Callable[[], None]) -> None:
        self.calls = calls
        self.spent = 0
        self.refused = 0
        self._on_call = on_call
        self._fatal: UsageError | None = None
        self._lock = threading.Lock()

    def spend(self, call: Callable[[], Any]) -> Any:
        self.check()
        with self._lock:
            if self.spent >= self.calls:
                self.refused += 1
                raise RowError("abandoned", "The budget is spent.")
            self.spent += 1
        try:
            return call()
        except UsageError as error:
            self._fatal = error
            raise
        finally:
            self._on_call()

    def check(self) -> None:
        if self._fatal:
            raise self._fatal

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class CallFailures(list[str]):
    """The error messages that the optimizers swallow. Every copy of an LM adds to the same list."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class BudgetedModel(ChatModel):
    def __init__(self, engine: Engine, budget: Budget, faults: CallFailures | None = None, **sampling: Any) -> None:
        super().__init__(engine, **sampling)
        self._budget, self._sampling = budget, sampling
        self.faults = CallFailures() if faults is None else faults

    def on(self, engine: Engine) -> "BudgetedModel":
        return BudgetedModel(engine, self._budget, self.faults, **self._sampling)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        call = super().__call__
        return self._budget.spend(lambda: self._noted(lambda: call(*arguments, **options)))

    def _noted(self, call: Callable[[], Any]) -> Any:
        try:
            reply = call()
        except RowError as error:
            self.faults.append(error.message)
            raise
        if getattr(reply, "finish_reason", None) == "length":
            self.faults.append("The reply was cut off at its token limit.")
        return reply
