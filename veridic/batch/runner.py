"""The one runner: it turns rows into results for the Python functions, the commands and `eval` alike."""

import json
import threading
import time
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice

import dspy

from veridic.batch.assembly import Assembly
from veridic.batch.escalation import first_opinion, is_doubted, sides_of
from veridic.batch.results import to_json
from veridic.batch.rows import Item
from veridic.batch.workers import WorkerPool
from veridic.errors import KeepsFailing, RowError
from veridic.jobs import Job
from veridic.metrics.entropy import group_entropy
from veridic.models.faults import ROW_FAULTS, as_row_error
from veridic.models.ledger import Ledger, recording
from veridic.models.prompts.adapter import CompactAdapter
from veridic.settings import Settings
from veridic.types import Entropy, Failure, Result

PATIENCE = 20


class Runner(Assembly):
    """It holds no state of a run, so threads may share it."""

    def __init__(self, job: Job, settings: Settings) -> None:
        readers, own = sides_of(job, settings)
        super().__init__(job, own)
        self.given = settings
        self.first = Assembly(job, readers) if readers else None  # With `--escalate`, it takes every row first.
        if self.first:
            self.identity["settings"] |= {"escalate": settings.escalate, "reader": self.first.identity}

    @property
    def loading_seconds(self) -> float:
        return sum(each.engine.loading_seconds for each in (self.first, self) if each)

    def fetch(self) -> None:
        """Download now what the first row would."""
        for each in filter(None, (self.first, self)):
            each.engine.fetch()

    def run(
        self, items: Iterable[Item], fatal: Collection[str] = (), abandoned: threading.Event | None = None
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, as they finish. Once `abandoned` is set, no further call is made.

        A `UsageError` ends the run. Any other fault ends only its row, until `PATIENCE` rows in succession have errors
        of the `fatal` kinds. That goes by the rows' order: failures are quick, and so finish together.
        """
        started, errors, failures = deque[tuple[int, int]](), dict[tuple[int, int], Failure | None](), 0

        def noted() -> Iterator[Item]:
            for item in items:
                started.append(item.position)
                yield item

        with closing(self._as_finished(noted(), abandoned or threading.Event())) as finished:
            for item, result in finished:
                yield item, result
                errors[item.position] = result.error
                while started and started[0] in errors:
                    if (error := errors.pop(started.popleft())) is None:
                        failures = 0
                    elif error.kind in fatal and (failures := failures + 1) == PATIENCE:
                        raise KeepsFailing(f"{failures} rows in succession failed. The last: {error.message}")

    def in_order(self, items: Iterable[Item], abandoned: threading.Event | None = None) -> list[Result]:
        return [result for _, result in sorted(self.run(items, (), abandoned), key=lambda pair: pair[0].position)]

    def _as_finished(self, items: Iterable[Item], abandoned: threading.Event) -> Generator[tuple[Item, Result]]:
        waiting, concurrency = iter(items), self.engine.concurrency
        at_once = min(concurrency, max(2, concurrency // self.method.width))
        pool: WorkerPool[tuple[Item, Ledger, float], Result] = WorkerPool(lambda task: self._result(*task[:2]))
        shares = 0.0  # Time is shared out, so that the rows' seconds add up to the run's.
        try:
            while True:
                for item in islice(waiting, at_once - pool.busy):
                    pool.submit((item, Ledger(abandoned=abandoned, retry=item.retry), shares))
                if not (busy := pool.busy):
                    return
                started, loading = time.perf_counter(), self.loading_seconds
                done = pool.finished()
                shares += max(0.0, time.perf_counter() - started - (self.loading_seconds - loading)) / busy
                for (item, ledger, earlier), result in done:
                    if isinstance(result, BaseException):
                        raise result
                    result.usage = ledger.usage.model_copy(update={"seconds": round(shares - earlier, 4)})
                    yield item, result
        finally:
            abandoned.set()
            pool.close()

    def _result(self, item: Item, ledger: Ledger) -> Result:
        result = _judged(self.first or self, item, ledger)
        if self.first and not result.error:
            result.decided_by = "reader"
            if is_doubted(result.verdict, result.confidence, self.settings.escalate or 0.0):
                ledger.begin_again()
                first, result = first_opinion(result), _judged(self, item, ledger)
                result.decided_by, result.steps = "chat", [first, *result.steps]
        result.input = json.loads(to_json(item.row.columns))
        result.mapped, result.target = dict(item.row.mapped), item.target
        result.id = item.position[0] if (own := result.fields.get("id")) in (None, "") else own
        if self.settings.entropy and (value := group_entropy(ledger.entropies)) is not None:
            result.entropy = Entropy(value=value, exact=ledger.entropies_exact)
        return result


def _judged(by: Assembly, item: Item, ledger: Ledger) -> Result:
    try:
        if isinstance(item.inputs, RowError):
            raise item.inputs
        lm = by.lm.copy(rollout_id=item.row.repeat) if by.lm and item.row.repeat else by.lm
        # DSPy's own trace and history would keep every prompt of a long run in memory.
        with recording(ledger), dspy.context(lm=lm, adapter=CompactAdapter(), trace=[], disable_history=True):
            result = Result(**by.program(**dict(item.inputs)))
    except ROW_FAULTS as error:
        result = Result(error=as_row_error(error).as_failure())
    result.method, result.warnings = by.name, [*by.warnings, *result.warnings, *sorted(ledger.notes)]
    result.confidence = None if ledger.doubted else result.confidence
    return result
