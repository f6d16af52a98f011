"""What one row's calls cost, gathered from whichever threads make them."""

import threading
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field

from veridic.models.call import Reply, setting
from veridic.types import Usage


@dataclass
class Ledger:
    usage: Usage = field(default_factory=Usage)
    notes: set[str] = field(default_factory=set)
    entropies: list[list[float]] = field(default_factory=list)
    entropies_exact: bool = True
    retry: int = 0
    doubted: bool = False  # Whether the row is of a kind for which no calibration holds.
    abandoned: threading.Event = field(default_factory=threading.Event)  # Set when nobody waits for the row any more.
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def asked(self) -> None:
        with self._lock:
            self.usage.calls += 1

    def doubt(self, note: str) -> None:
        with self._lock:
            self.notes.add(note)
            self.doubted = True

    def begin_again(self) -> None:
        """Another model takes the row. The cost so far stays, and what was noted of the first one's replies goes."""
        self.notes, self.entropies, self.entropies_exact, self.doubted = set(), [], True, False

    def answered(self, reply: Reply, cached: bool) -> None:
        with self._lock:
            self.usage.cached += cached
            self.usage.input_tokens += reply.input_tokens
            self.usage.output_tokens += reply.output_tokens
            self.notes.update(reply.notes)
            self.entropies.append(reply.entropies)
            self.entropies_exact &= reply.entropies_exact


_current: ContextVar[Ledger | None] = ContextVar("veridic_ledger", default=None)


def current() -> Ledger:
    """The ledger of the row being run; outside a row, one that nobody reads."""
    return _current.get() or Ledger()


def recording(ledger: Ledger) -> AbstractContextManager[None]:
    return setting(_current, ledger)
