"""The one runner: it turns rows into results for the Python functions, the commands and `eval` alike."""

import copy
import json
import threading
import time
from collections import deque
from collections.abc import Collection, Generator, Iterable, Iterator
from contextlib import closing
from itertools import islice
from typing import Self

import dspy

from veridic.batch.crew import Crew
from veridic.batch.options import choose_method, program_options, resolved
from veridic.batch.results import to_json
from veridic.batch.rows import Item
from veridic.compiled.artifact import SHIPPED, Model, read_artifact, shipped_names
from veridic.compiled.loading import apply_on, model_of
from veridic.compiled.stages import apply, fit_of, stages_of
from veridic.compiled.student import student_in
from veridic.digests import digest
from veridic.errors import KeepsFailing, RowError
from veridic.jobs import Job
from veridic.metrics.entropy import group_entropy
from veridic.models.adapter import CompactAdapter
from veridic.models.faults import ROW_FAULTS, as_row_error
from veridic.models.form import form_of
from veridic.models.ledger import Ledger, recording
from veridic.models.lm import ChatModel, open_engine
from veridic.programs.calibration import calibration_of
from veridic.settings import Settings
from veridic.types import Entropy, Failure, Result

PATIENCE = 20


class Runner:
    """A method, its model and its knowledge. It holds no state of a run, so threads may share it."""

    def __init__(self, job: Job, settings: Settings) -> None:
        settings, self.lora, self.artifact = resolved(job, settings)
        self.job = job
        self.settings = settings
        self.name, self.warnings = choose_method(job, settings)
        self.method = job.method(self.name)
        options = program_options(job, self.name, settings)
        self.engine = open_engine(settings, self.method.specialists, self.lora)
        sampling = {**job.sampling, **settings.model_dump(include={"max_tokens"}, exclude_none=True)}
        self.lm = ChatModel(self.engine, **sampling)
        knowledge = None
        if settings.knowledge is not None and self.method.takes("knowledge"):
            from veridic.evidence.index import Index

            knowledge = Index.open(settings.knowledge, encoding=settings.encoding)
        self.program = self.method.build(**options, **({} if knowledge is None else {"knowledge": knowledge}))
        self._compile()
        if not settings.calibrated and (calibration := calibration_of(self.program)):
            calibration.reset()
        self.identity = {
            "job": job.name,
            "method": self.name,
            "program": fingerprint(self.program),
            "model": self.engine.identity,
            "knowledge": None if knowledge is None else knowledge.fingerprint,
            "settings": {**sampling, **options, "seed": settings.seed, "entropy": settings.entropy},
        }

    def _compile(self) -> None:
        """Give the program what the user's file holds, or else the calibration that comes with its readers."""
        if self.artifact:
            self.warnings += apply_on(self.model, self.artifact, self.program, self.settings.program)
        elif student := student_in(self.settings.adapter):
            apply(stages_of(self.program), student.calibration, self.program, self.settings.adapter)
        elif self.engine.reads_data and self.settings.calibrated:
            names = (name for name in shipped_names() if name.startswith(f"{self.job.name}-{self.name}"))
            shipped = (read_artifact(SHIPPED / f"{name}.json") for name in names)
            if fitting := next((each for each in shipped if each.model.adapter == self.model.adapter), None):
                self.warnings += apply_on(self.model, fitting, self.program, self.name)
            else:
                self.warnings.append("This adapter brings no calibration. `veridic compile` fits one.")

    @property
    def model(self) -> Model:
        """What runs, as a compiled program records it."""
        versions = {name: self.engine.identity.get(name) for name in ("revision", "adapter")}
        if self.engine.reads_data:
            return Model(name=self.engine.name, runs="specialists", **versions)
        named = (
            self.settings.model_copy(update={"model": self.engine.name}) if self.settings.base_url else self.settings
        )
        return model_of(named).model_copy(update=versions)

    def using(self, program: dspy.Module, lm: ChatModel) -> Self:
        """This runner with another state of its program, and another LM over its engine."""
        other = copy.copy(self)
        other.program, other.lm = program, lm
        other.identity = {**self.identity, "program": fingerprint(program)}
        return other

    def run(self, items: Iterable[Item], fatal: Collection[str] = ()) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, as they finish.

        A `UsageError` ends the run. Any other fault ends only its row, until `PATIENCE` rows in succession have errors
        of the `fatal` kinds. That goes by the rows' order: failures are quick, and so finish together.
        """
        started, errors, failures = deque[tuple[int, int]](), dict[tuple[int, int], Failure | None](), 0

        def noted() -> Iterator[Item]:
            for item in items:
                started.append(item.position)
                yield item

        with closing(self._as_finished(noted())) as finished:
            for item, result in finished:
                yield item, result
                errors[item.position] = result.error
                while started and started[0] in errors:
                    if (error := errors.pop(started.popleft())) is None:
                        failures = 0
                    elif error.kind in fatal and (failures := failures + 1) == PATIENCE:
                        raise KeepsFailing(f"{failures} rows in succession failed. The last: {error.message}")

    def in_order(self, items: Iterable[Item]) -> list[Result]:
        return [result for _, result in sorted(self.run(items), key=lambda pair: pair[0].position)]

    def _as_finished(self, items: Iterable[Item]) -> Generator[tuple[Item, Result], None, None]:
        waiting, concurrency = iter(items), self.engine.concurrency
        at_once = min(concurrency, max(2, concurrency // self.method.width))
        crew: Crew[tuple[Item, Ledger, float], Result] = Crew(lambda task: self._result(*task[:2]))
        abandoned, shares = threading.Event(), 0.0  # Time is shared out, so that the rows' seconds add up to the run's.
        try:
            while True:
                for item in islice(waiting, at_once - crew.busy):
                    crew.start((item, Ledger(abandoned=abandoned, retry=item.retry), shares))
                if not (busy := crew.busy):
                    return
                started, loading = time.perf_counter(), self.engine.loading_seconds
                done = crew.finished()
                shares += max(0.0, time.perf_counter() - started - (self.engine.loading_seconds - loading)) / busy
                for (item, ledger, earlier), result in done:
                    if isinstance(result, BaseException):
                        raise result
                    result.usage = ledger.usage.model_copy(update={"seconds": round(shares - earlier, 4)})
                    yield item, result
        finally:
            abandoned.set()
            crew.close()

    def _result(self, item: Item, ledger: Ledger) -> Result:
        try:
            if isinstance(item.inputs, RowError):
                raise item.inputs
            lm = self.lm.copy(rollout_id=item.row.repeat) if item.row.repeat else self.lm
            # DSPy's own trace and history would keep every prompt of a long run in memory.
            with recording(ledger), dspy.context(lm=lm, adapter=CompactAdapter(), trace=[], disable_history=True):
                result = Result(**self.program(**dict(item.inputs)))
        except ROW_FAULTS as error:
            result = Result(error=as_row_error(error).as_failure())
        result.input = json.loads(to_json(item.row.columns))
        result.mapped = dict(item.row.mapped)
        result.id = item.position[0] if (own := result.fields.get("id")) in (None, "") else own
        result.method, result.target = self.name, item.target
        result.warnings = [*self.warnings, *result.warnings, *sorted(ledger.notes)]
        result.confidence = None if ledger.doubted else result.confidence
        if self.settings.entropy and (value := group_entropy(ledger.entropies)) is not None:
            result.entropy = Entropy(value=value, exact=ledger.entropies_exact)
        return result


def fingerprint(program: dspy.Module) -> str:
    """Changes with the program's wording, demos, fields and calibration, so that a run never resumes under others."""
    adapter = CompactAdapter()
    stages = {
        name: [repr(adapter.format(stage.signature, stage.demos, {})), repr(form_of(stage.signature.output_fields))]
        for name, stage in program.named_predictors()
    }
    fit = fit_of(program)
    return digest([stages, fit and fit.model_dump()])[:16]
