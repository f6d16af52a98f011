"""Continuous batching: one thread runs the model, and each step holds the next tokens of every running request."""

import sys
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch

from veridic.errors import RowError
from veridic.models.batching import worker
from veridic.models.embedded.forward import Forward
from veridic.models.embedded.hardware import is_out_of_memory, out_of_memory
from veridic.models.embedded.kv_cache import Chunk, KVCache, Sequence, by_cache, compact, grown
from veridic.models.embedded.prefixes import WORTH_SHARING, PrefixCache, common_length
from veridic.models.embedded.speculation import speculate
from veridic.models.embedded.writer import Writing
from veridic.models.faults import stopped

STEP_TOKENS = 512  # Long prompts are read in chunks, which bounds the memory that a step takes.
KEPT_SHARE = 0.25  # The share of the room that is reserved for cached prefixes. They may also use what is idle.
MOST_SHARING = 12  # Each sequence in a shared cache wastes arithmetic on the others' tokens.


@dataclass(eq=False)
class Task:
    writing: Writing
    sequence: Sequence
    timeout: float | None
    abandoned: threading.Event
    wanted: list[int] = field(default_factory=list)  # The tokens whose next logits the writer waits for.
    is_writing: bool = False  # False until its first logits, since a lone label needs no speculative tokens.
    done: Future[None] = field(default_factory=Future)
    submitted: float = field(default_factory=time.monotonic)


class Batcher:
    """Runs requests together while their keys and values fit in `memory_bytes`; the rest wait their turn."""

    def __init__(self, forward: Forward, memory_bytes: int) -> None:
        self._forward = forward
        self._room = memory_bytes // forward.token_bytes if forward.token_bytes else 0
        self._most, self._step_tokens = sys.maxsize, STEP_TOKENS
        self._waiting: deque[Task] = deque()
        self._running: list[Task] = []
        self._prefixes = PrefixCache()
        self._lock = threading.Lock()
        self._working = False

    def run(self, task: Task) -> None:
        """Block until the task's writer has finished."""
        with self._lock:
            self._waiting.append(task)
            if not self._working:
                self._queue_turn()
        try:
            task.done.result()
        except KeyboardInterrupt:
            task.abandoned.set()
            raise

    @torch.inference_mode()
    def _take_turn(self) -> None:
        """Run one step, and queue the next behind those of other models."""
        try:
            self._admit()
            self._drop_overdue()
            if chunks := self._plan():
                self._step(chunks)
        except Exception as error:  # noqa: BLE001 - raised again in each caller, who would otherwise wait for ever
            self._prefixes = PrefixCache()
            if is_out_of_memory(error):
                self._halve_batch()
            else:
                self._end_all(error)
        with self._lock:
            self._working = False
            if self._waiting or self._running:
                self._queue_turn()

    def _queue_turn(self) -> None:
        try:
            worker.submit(self._take_turn)
            self._working = True
        except RuntimeError:  # Python is exiting.
            self._running += self._waiting
            self._waiting.clear()
            self._end_all(stopped())

    def _end_all(self, error: Exception) -> None:
        for task in list(self._running):
            self._end(task, error)

    def _halve_batch(self) -> None:
        """Recover from running out of memory: halve the requests in a step or, with one left, the tokens in a step.

        Requests that are put back keep their replies so far.
        """
        for task in self._running:
            task.sequence = Sequence(task.sequence.capacity)
        if len(self._running) > 1:
            self._most = len(self._running) // 2
            self._waiting.extendleft(reversed(self._running[self._most :]))
            del self._running[self._most :]
        elif self._step_tokens > WORTH_SHARING:
            self._step_tokens //= 2
        else:
            self._end(self._running[0], out_of_memory())
            self._most, self._step_tokens = sys.maxsize, STEP_TOKENS  # That request was at fault, not the batch.

    def _admit(self) -> None:
        while self._waiting and len(self._running) < self._most:
            if self._running and self._held() + self._waiting[0].sequence.capacity > self._room * (1 - KEPT_SHARE):
                return
            task = self._waiting.popleft()
            self._running.append(task)
            if not task.wanted:
                self._advance(task, None)

    def _held(self) -> int:
        """The slots that the running requests may come to fill. A prefix that they share counts once."""
        caches = by_cache(task.sequence for task in self._running).items()
        return sum(grown(cache.size + sum(each.capacity - len(each.tokens) for each in own)) for cache, own in caches)

    def _drop_overdue(self) -> None:
        for task in list(self._running):
            if task.abandoned.is_set():
                self._end(task, stopped())
            elif task.timeout and time.monotonic() - task.submitted > task.timeout:
                fix = "Raise --timeout or lower --concurrency."
                self._end(task, RowError("timeout", f"The model gave no reply within {task.timeout:g} s. {fix}"))

    def _plan(self) -> dict[Task, Chunk]:
        """What each task reads in the next step, ordered so that tasks which share a cache are adjacent."""
        chunks: dict[Task, Chunk] = {}
        left = self._step_tokens
        compact(task.sequence for task in self._running)
        for task in self._running:
            sequence = task.sequence
            if not sequence.tokens and self._room and not (left > 0 and self._reuse_prefix(task)):
                continue
            self._forward.rewind(sequence, min(common_length(sequence.tokens, task.wanted), len(task.wanted) - 1))
            unread, speculative = task.wanted[len(sequence.tokens) :], list[int]()
            if self._room and len(unread) > WORTH_SHARING:
                unread = unread[: max(left, 0)]
                left -= len(unread)
            elif self._room and task.is_writing:
                speculative = speculate(task.wanted)[: max(sequence.capacity - len(task.wanted), 0)]
            if unread:
                chunks[task] = Chunk(sequence, unread + speculative, len(speculative))
        caches = list(by_cache(task.sequence for task in chunks))
        order = sorted(chunks, key=lambda task: (caches.index(task.sequence.cache), len(chunks[task].tokens)))
        return {task: chunks[task] for task in order}

    def _reuse_prefix(self, task: Task) -> bool:
        """Give `task` the longest prefix of its prompt that has been read, by a running request or a finished one.

        Returns False if it should wait, because an earlier task is about to read a longer one.
        """
        live = {each.sequence: common_length(each.sequence.tokens, task.wanted) for each in self._running}
        source, kept = max(live, key=live.__getitem__), self._prefixes.known(task.wanted)
        known, earlier = max(live[source], kept), self._running[: self._running.index(task)]
        if any(common_length(other.wanted, task.wanted) >= known + WORTH_SHARING for other in earlier):
            return False
        self._prefixes.shrink(self._room - self._held())
        neighbours = [each for own in by_cache(live).values() if len(own) < MOST_SHARING for each in own]
        if hosts := [each for each in neighbours if live[each] > max(known - WORTH_SHARING, len(task.wanted) / 2)]:
            host = max(hosts, key=live.__getitem__)
            task.sequence.join(host, live[host])
        elif live[source] > kept:
            task.sequence.reset(task.wanted[:known], source.cache.copied(source.slots[:known]))
        else:
            self._prefixes.restore(task.sequence, task.wanted)
        return True

    def _step(self, chunks: dict[Task, Chunk]) -> None:
        """Run the model. A writer gets the logits after a speculative token only if it picked that token itself."""
        for task, logits in zip(chunks, self._forward(list(chunks.values())), strict=True):
            read = task.sequence.tokens
            for length, row in enumerate(logits, len(read) - len(logits) + 1):
                if len(task.wanted) == length and not task.done.done() and task.wanted == read[:length]:
                    task.is_writing = True
                    self._advance(task, row)

    def _advance(self, task: Task, logits: torch.Tensor | None) -> None:
        try:
            task.wanted = next(task.writing) if logits is None else task.writing.send(logits)
        except StopIteration:
            if self._room:
                self._prefixes.keep(task.sequence)
            self._end(task, None)
        except RowError as error:
            self._end(task, error)

    def _end(self, task: Task, error: Exception | None) -> None:
        self._running.remove(task)
        task.sequence.cache = KVCache()  # Free it now, since the caller may hold the task for a while.
        if error is None:
            task.done.set_result(None)
        else:
            task.done.set_exception(error)
