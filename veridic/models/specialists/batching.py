"""Reading the requests that wait for one reader, in batches of like length."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import torch

from veridic.errors import RowError
from veridic.models.call import Reply
from veridic.models.embedded.hardware import is_out_of_memory, out_of_memory
from veridic.models.faults import stopped
from veridic.models.specialists.reading import Inputs, Reading
from veridic.models.specialists.weights import Weights

# Tokens of a batch, and of the padding that one more request may add. A CPU pays for padding as for text, and saves
# only about this much by reading the weights once less.
_ON_CPU, _ON_GPU = (768, 32), (8192, 512)


@dataclass(eq=False)
class Request:
    inputs: Inputs
    abandoned: threading.Event
    done: Future[Reply] = field(default_factory=Future)


@torch.inference_mode()
def serve(reading: Reading[Any], weights: Weights, requests: list[Request]) -> None:
    shapes = {}
    for request in requests:
        try:
            shapes[request] = reading.shape(weights.tokenizer, request.inputs)
        except RowError as error:
            request.done.set_exception(error)
    for batch in batches(shapes, *(_ON_CPU if weights.model.device.type == "cpu" else _ON_GPU)):
        _read(reading, weights, still_wanted(batch))


def still_wanted(requests: list[Request]) -> list[Request]:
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


def _read(reading: Reading[Any], weights: Weights, batch: list[Request]) -> None:
    """A batch that fails is halved, so that a fault stays with the request that has it."""
    try:
        replies = reading.read(weights, [request.inputs for request in batch]) if batch else []
    except (RowError, RuntimeError, MemoryError) as error:
        if len(batch) == 1:
            batch[0].done.set_exception(out_of_memory() if is_out_of_memory(error) else error)
            return
    else:
        for request, reply in zip(batch, replies, strict=True):
            request.done.set_result(reply)
        return
    for half in (batch[: len(batch) // 2], batch[len(batch) // 2 :]):  # Here, the error has let go of its tensors.
        _read(reading, weights, half)
