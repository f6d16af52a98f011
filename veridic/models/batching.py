"""Reading what waits for one local model, from whichever rows, in batches of like length."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import torch

from veridic.errors import RowError
from veridic.models import ledger
from veridic.models.embedded.hardware import is_out_of_memory, out_of_memory
from veridic.models.faults import stopped

MOST_TOKENS = 2048  # Of one sequence, for models whose positions are relative, and which so name no limit.
# Tokens of a batch, and of the padding that one more request may add. A CPU pays for padding as for text, and saves
# only about this much by reading the weights once less.
_ON_CPU, _ON_GPU = (768, 32), (8192, 512)

# Every model in this process runs on this one thread. Two at once would only fight over the cores. And glibc gives each
# new thread another heap, which keeps the gigabytes that its tensors took.
worker = ThreadPoolExecutor(1, "veridic-model")

Asked = TypeVar("Asked")
Found = TypeVar("Found")


@dataclass(eq=False)
class _Request:
    asked: Any
    abandoned: threading.Event
    done: Future[Any] = field(default_factory=Future)


class Batcher(Generic[Asked, Found]):
    """`shape` gives a request's sequences and their length, and `read` takes a batch. Both run on the `worker`."""

    def __init__(
        self,
        shape: Callable[[Asked], tuple[int, int]],
        read: Callable[[list[Asked]], list[Found]],
        device: torch.device,
    ) -> None:
        self._shape, self._read, self._bounds = shape, read, _ON_CPU if device.type == "cpu" else _ON_GPU
        self.waiting = deque[_Request]()

    def __call__(self, asked: Asked) -> Found:
        request = _Request(asked, ledger.current().abandoned)
        self.waiting.append(request)
        worker.submit(self._serve)
        found: Found = request.done.result()
        return found

    def _serve(self) -> None:
        requests, shapes = _still_wanted([self.waiting.popleft() for _ in range(len(self.waiting))]), {}
        try:
            for request in requests:
                try:
                    shapes[request] = self._shape(request.asked)
                except RowError as error:
                    request.done.set_exception(error)
            for batch in batches(shapes, *self._bounds):
                self._halving(_still_wanted(batch))
        except Exception as error:  # noqa: BLE001 - raised again in each caller, who would otherwise wait for ever
            for request in (each for each in requests if not each.done.done()):
                request.done.set_exception(error)

    def _halving(self, batch: list[_Request]) -> None:
        """A batch that fails is halved, so that a fault stays with the request that has it."""
        try:
            found = self._read([request.asked for request in batch]) if batch else []
        except (RowError, RuntimeError, MemoryError) as error:
            if len(batch) == 1:
                batch[0].done.set_exception(out_of_memory() if is_out_of_memory(error) else error)
                return
        else:
            for request, each in zip(batch, found, strict=True):
                request.done.set_result(each)
            return
        for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):  # Here, the error has let go of its tensors.
            self._halving(half)


def _still_wanted(requests: list[_Request]) -> list[_Request]:
    for request in requests:
        if request.abandoned.is_set():
            request.done.set_exception(stopped())
    return [request for request in requests if not request.done.done()]


def batches(shapes: dict[Any, tuple[int, int]], most_tokens: int, most_padding: int) -> Iterator[list[Any]]:
    """The keys of `shapes`, which gives each one's sequences and their length."""
    batch, rows, width = list[Any](), 0, 0
    for key, (sequences, length) in sorted(shapes.items(), key=lambda pair: pair[1][1]):
        if batch and ((rows + sequences) * length > most_tokens or rows * (length - width) > most_padding):
            yield batch
            batch, rows = [], 0
        batch.append(key)
        rows, width = rows + sequences, length
    if batch:
        yield batch


def overflow(length: int, limit: int = MOST_TOKENS) -> RowError:
    fix = "Shorten the question, claim or target, or name a chat model with --model."
    return RowError("overflow", f"A reading takes {length:,} tokens, and the limit is {limit:,}. {fix}")
