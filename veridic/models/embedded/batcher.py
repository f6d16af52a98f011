"""The one thread that runs the model. At each step it batches whatever every waiting request needs next."""

import sys
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field

import torch

from veridic.errors import RowError
from veridic.models.embedded.forward import Forward
from veridic.models.embedded.guessing import guess
from veridic.models.embedded.hardware import is_out_of_memory, out_of_memory
from veridic.models.embedded.memory import Chunk, Memory, Shelf, by_shelf, grown, tidy
from veridic.models.embedded.prefixes import WORTH_SHARING, Prefixes, common_length
from veridic.models.embedded.writer import Writing
from veridic.models.faults import stopped

STEP_TOKENS = 512  # Long prompts are read in pieces, which bounds the memory of a step.
KEPT_SHARE = 0.25  # Of the room, for prefixes however busy the model is. They also have what is idle.
MOST_ON_A_SHELF = 12  # Each of them multiplies with the others' own tokens too, to no use.


@dataclass(eq=False)
class Task:
    writing: Writing
    memory: Memory
    timeout: float | None
    abandoned: threading.Event
    wanted: list[int] = field(default_factory=list)  # The tokens whose next logits the writer waits for.
    is_writing: bool = False  # A lone label is scored in one step, and has no use for guesses.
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
        self._prefixes = Prefixes()
        self._lock = threading.Lock()
        self._working = False

    def run(self, task: Task) -> None:
        """Block until the task's writer has finished."""
        with self._lock:
            self._waiting.append(task)
            if not self._working:
                self._working = True
                threading.Thread(target=self._work, name="veridic-model").start()
        try:
            task.done.result()
        except KeyboardInterrupt:
            task.abandoned.set()
            raise

    @torch.inference_mode()
    def _work(self) -> None:
        while True:
            with self._lock:
                if not self._waiting and not self._running:
                    self._working = False  # The thread ends when idle, so an unused model can be freed.
                    return
            try:
                self._admit()
                self._drop_overdue()
                if chunks := self._plan():
                    self._step(chunks)
            except Exception as error:  # noqa: BLE001 - raised again in each caller, who would otherwise wait for ever
                self._prefixes = Prefixes()
                if is_out_of_memory(error):
                    self._split()
                else:
                    for task in list(self._running):
                        self._end(task, error)

    def _split(self) -> None:
        """Go on with half the requests, or half the tokens a step. The others keep their replies so far, and wait."""
        for task in self._running:
            task.memory = Memory(task.memory.capacity)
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
            if self._running and self._held() + self._waiting[0].memory.capacity > self._room * (1 - KEPT_SHARE):
                return
            task = self._waiting.popleft()
            self._running.append(task)
            if not task.wanted:
                self._advance(task, None)

    def _held(self) -> int:
        return sum(grown(task.memory.capacity) for task in self._running)

    def _drop_overdue(self) -> None:
        for task in list(self._running):
            if task.abandoned.is_set() or not threading.main_thread().is_alive():
                self._end(task, stopped())
            elif task.timeout and time.monotonic() - task.submitted > task.timeout:
                fix = "Raise --timeout or lower --concurrency."
                self._end(task, RowError("timeout", f"The model gave no reply within {task.timeout:g} s. {fix}"))

    def _plan(self) -> dict[Task, Chunk]:
        chunks: dict[Task, Chunk] = {}
        left = self._step_tokens
        tidy(task.memory for task in self._running)
        for task in self._running:
            memory = task.memory
            if not memory.tokens and self._room and not (left > 0 and self._start(task)):
                continue
            self._forward.rewind(memory, min(common_length(memory.tokens, task.wanted), len(task.wanted) - 1))
            unread, guessed = task.wanted[len(memory.tokens) :], list[int]()
            if self._room and len(unread) > WORTH_SHARING:
                unread = unread[: max(left, 0)]
                left -= len(unread)
            elif self._room and task.is_writing:
                guessed = guess(task.wanted)[: max(memory.capacity - len(task.wanted), 0)]
            if unread:
                chunks[task] = Chunk(memory, unread + guessed, len(guessed))
        shelves = list(by_shelf(task.memory for task in chunks))
        order = sorted(chunks, key=lambda task: (shelves.index(task.memory.shelf), len(chunks[task].tokens)))
        return {task: chunks[task] for task in order}

    def _start(self, task: Task) -> bool:
        """Give `task` the longest start of its prompt that is read. False if an earlier task is reading more."""
        live = {each.memory: common_length(each.memory.tokens, task.wanted) for each in self._running}
        source, kept = max(live, key=live.__getitem__), self._prefixes.known(task.wanted)
        known, earlier = max(live[source], kept), self._running[: self._running.index(task)]
        if any(common_length(other.wanted, task.wanted) >= known + WORTH_SHARING for other in earlier):
            return False
        self._prefixes.shrink(self._room - self._held())
        neighbours = [each for own in by_shelf(live).values() if len(own) < MOST_ON_A_SHELF for each in own]
        if hosts := [each for each in neighbours if live[each] > max(known - WORTH_SHARING, len(task.wanted) / 2)]:
            host = max(hosts, key=live.__getitem__)
            task.memory.join(host, live[host])
        elif live[source] > kept:
            task.memory.start(task.wanted[:known], source.shelf.copied(source.places[:known]))
        else:
            self._prefixes.restore(task.memory, task.wanted)
        return True

    def _step(self, chunks: dict[Task, Chunk]) -> None:
        for task, logits in zip(chunks, self._forward(list(chunks.values())), strict=True):
            read = task.memory.tokens
            for length, row in enumerate(logits, len(read) - len(logits) + 1):
                if len(task.wanted) == length and not task.done.done() and task.wanted == read[:length]:
                    task.is_writing = True
                    self._advance(task, row)

    def _advance(self, task: Task, logits: torch.Tensor | None) -> None:
        try:
            task.wanted = next(task.writing) if logits is None else task.writing.send(logits)
        except StopIteration:
            if self._room:
                self._prefixes.keep(task.memory)
            self._end(task, None)
        except RowError as error:
            self._end(task, error)

    def _end(self, task: Task, error: Exception | None) -> None:
        self._running.remove(task)
        task.memory.shelf = Shelf()  # Its caller may be slow to let go.
        if error is None:
            task.done.set_result(None)
        else:
            task.done.set_exception(error)
