"""A number of calls that may be made, and the LM that keeps to it."""

import threading
from collections.abc import Callable
from typing import Any, Self

from veridic.errors import RowError, UsageError
from veridic.models.engine import Engine
from veridic.models.lm import ChatModel


class Allowance:
    """Cached calls count too, so that a compile which is run again takes the same course, and pays for nothing.

    Optimizers score any exception as a wrong row and go on. So an error that should end the run is kept here.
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


class Faults(list[str]):
    """Why calls failed, which optimizers do not tell. Every copy of an LM adds to the one list."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self


class Metered(ChatModel):
    def __init__(self, engine: Engine, allowance: Allowance, faults: Faults | None = None, **sampling: Any) -> None:
        super().__init__(engine, **sampling)
        self._allowance, self._sampling = allowance, sampling
        self.faults = Faults() if faults is None else faults

    def on(self, engine: Engine) -> "Metered":
        return Metered(engine, self._allowance, self.faults, **self._sampling)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        call = super().__call__
        return self._allowance.spend(lambda: self._noted(lambda: call(*arguments, **options)))

    def _noted(self, call: Callable[[], Any]) -> Any:
        try:
            reply = call()
        except RowError as error:
            self.faults.append(error.message)
            raise
        if getattr(reply, "finish_reason", None) == "length":
            self.faults.append("The reply was cut off at its token limit.")
        return reply
