"""Threads that take one row after another, since starting one for each row costs more than a quick row does."""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Generic, TypeVar

from veridic.programs.calls import in_thread

Task = TypeVar("Task")
Done = TypeVar("Done")


class Crew(Generic[Task, Done]):
    """Every task starts at once: there are as many threads as there were ever tasks at a time."""

    def __init__(self, work: Callable[[Task], Done]) -> None:
        self._work, self._threads = work, 0
        self._waiting: SimpleQueue[Task | None] = SimpleQueue()
        self._finished: SimpleQueue[tuple[Task, Done | BaseException]] = SimpleQueue()
        self.busy = 0

    def start(self, task: Task) -> None:
        self.busy += 1
        self._waiting.put(task)
        if self._threads < self.busy:
            self._threads += 1
            in_thread(self._serve)

    def finished(self) -> list[tuple[Task, Done | BaseException]]:
        """Waits for one task at least. Those that raised come last."""
        done = [self._finished.get()]
        done += [self._finished.get() for _ in range(self._finished.qsize())]
        self.busy -= len(done)
        return sorted(done, key=lambda pair: isinstance(pair[1], BaseException))

    def close(self) -> None:
        """Each thread ends once it is idle."""
        for _ in range(self._threads):
            self._waiting.put(None)

    def _serve(self) -> None:
        while (task := self._waiting.get()) is not None:
            try:
                self._finished.put((task, self._work(task)))
            except BaseException as error:  # noqa: BLE001 - whoever takes it from `finished` raises it again
                self._finished.put((task, error))
