"""A pool of daemon threads that run rows. Starting a thread for each row would cost more than a quick row does.

The standard library's pools do not fit. Python waits for a `ThreadPoolExecutor` at exit, so a hung server would block
Ctrl-C. A `multiprocessing.pool.ThreadPool` starts all its threads even for one row, and loses an interrupted task.
"""

from collections.abc import Callable
from queue import SimpleQueue
from typing import Generic, TypeVar

from veridic.programs.calls import in_thread

Task = TypeVar("Task")
Done = TypeVar("Done")


class WorkerPool(Generic[Task, Done]):
    """Every task starts at once. A thread is added whenever none is idle."""

    def __init__(self, work: Callable[[Task], Done]) -> None:
        self._work, self._threads = work, 0
        self._waiting: SimpleQueue[Task | None] = SimpleQueue()
        self._finished: SimpleQueue[tuple[Task, Done | BaseException]] = SimpleQueue()
        self.busy = 0

    def submit(self, task: Task) -> None:
        self.busy += 1
        self._waiting.put(task)
        if self._threads < self.busy:
            self._threads += 1
            in_thread(self._serve)

    def finished(self) -> list[tuple[Task, Done | BaseException]]:
        """Wait until a task ends, and return all that have, each with its result or exception. Exceptions come last."""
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
