"""The Python interface: a function for each job, and `load` for repeated use."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import dspy

from veridic.batch.reading.columns import Columns
from veridic.batch.reading.records import record_rows
from veridic.batch.reading.sources import Source
from veridic.batch.rows import Item, Row, items_of
from veridic.batch.runner import Runner
from veridic.compiled.loading import build, open_program
from veridic.errors import RowError, UsageError
from veridic.jobs import job_named
from veridic.programs.calibration import calibration_of
from veridic.settings import Settings
from veridic.types import Result

log = logging.getLogger(__name__)


class Checker:
    """A job with its method and model, ready to be called from any number of threads. Made by `load`."""

    def __init__(self, runner: Runner) -> None:
        self._runner = runner

    def __call__(self, **columns: Any) -> Result:
        """One row's result. Raises `UsageError` for bad input, and `RowError` where there is no verdict."""
        if len(self._runner.job.inputs.split(columns)) > 1:
            raise UsageError("One call gives one result. For several targets, use `batch` or `veridic.stance`.")
        return self._strict(columns)[0]

    def batch(self, rows: Any) -> list[Result]:
        """A result for each row, and for each of its targets, in order. A row that fails has its `error` set.

        `rows` are dicts, a data frame, a Hugging Face data set, or a file's `Path`.
        """
        if isinstance(rows, Mapping | str):
            raise UsageError("`batch` takes a list of rows, each a dict of input columns; a data frame; or a Path.")
        inputs, settings = self._runner.job.inputs, self._runner.settings
        if isinstance(rows, Path):
            return self._runner.in_order(items_of(Source(rows, [inputs], settings), inputs))
        return self._runner.in_order(items_of(record_rows(rows, Columns([inputs], dict(settings.map))), inputs))

    async def acall(self, **columns: Any) -> Result:
        return await asyncio.to_thread(self, **columns)

    async def abatch(self, rows: Any) -> list[Result]:
        return await asyncio.to_thread(self.batch, rows)

    def _strict(self, columns: Mapping[str, Any]) -> list[Result]:
        results = self._runner.in_order(checked_items(self._runner.job.name, columns))
        for result in results:
            if result.error:
                raise RowError(result.error.kind, result.error.message, result.error.reply)
        return results


def checked_items(job: str, columns: Mapping[str, Any]) -> list[Item]:
    """The items of a single row, whose bad input is the caller's error and not an error row."""
    items = items_of([Row(columns)], job_named(job).inputs)
    for item in items:
        if isinstance(item.inputs, RowError):
            raise UsageError(item.inputs.message)
    return items


def load(job: str, **options: Any) -> Checker:
    """A reusable `answer`, `verify` or `stance`. The options are the commands' flags; docs/python.md lists them."""
    return Checker(Runner(job_named(job), Settings.checked(**options)))


def load_program(source: str | Path, **options: Any) -> dspy.Module:
    """A compiled program, from a file or by a shipped one's name, as a module for your own DSPy program and LM.

    One that was compiled on the reader comes with it, and needs no LM. If that was a student, name it as `adapter`.
    Other `options` go to its class, as `knowledge`, a path or an index, does to `Mpv`.
    """
    if "temperature" in options:
        options["temperature"] = Settings.checked(temperature=options["temperature"]).temperature
    if isinstance(options.get("knowledge"), str | Path):
        from veridic.evidence.index import Index

        options["knowledge"] = Index.open(Path(options["knowledge"]))
    artifact, adapter = open_program(source), options.pop("adapter", None)
    program, warnings = build(artifact, source, **options), [*filter(None, [artifact.outdated])]
    if artifact.model.runs == "reader":
        runner = Runner(job_named(artifact.job), Settings.checked(program=source, adapter=adapter))
        program.reader, program.calibration, warnings = runner.engine, runner.program.calibration, runner.warnings
    elif adapter:
        raise UsageError(f"{source} runs on your own LM, and has no use for adapter.")
    elif calibration := calibration_of(program):
        calibration.only_on(artifact.model.name, program.predictors())
    for warning in warnings:
        log.warning(warning)
    return program


def answer(
    *, question: str | None = None, context: Any = None, choices: Sequence[str] | None = None, **more: Any
) -> Result:
    """Answer `question` from `context`, or find it `unanswerable` or in `conflict`. Takes the options of `load`."""
    return _once("answer", question=question, context=context, choices=choices, **more)[0]


def verify(*, answer: str | None = None, context: Any = None, question: str | None = None, **more: Any) -> Result:
    """Whether `answer` is `correct` or `incorrect`, going by `context`. Takes the options of `load`."""
    return _once("verify", question=question, answer=answer, context=context, **more)[0]


@overload
def stance(*, text: str, target: str, **more: Any) -> Result: ...
@overload
def stance(*, text: str, target: list[str] | tuple[str, ...], **more: Any) -> list[Result]: ...
def stance(*, text: str | None = None, target: Any = None, **more: Any) -> Result | list[Result]:
    """Whether `text` is in `favor` of `target`, `against` it or `neutral`. A list of targets gives a list."""
    results = _once("stance", text=text, target=target, **more)
    return results if isinstance(target, list | tuple) else results[0]


def _once(job: str, **keywords: Any) -> list[Result]:
    names = {"id", "label", "reference", *job_named(job).inputs.model_fields}
    columns = {name: value for name, value in keywords.items() if name in names and value is not None}
    settings = Settings.checked(**{name: value for name, value in keywords.items() if name not in names})
    checked_items(job, columns)  # Before a model is fetched.
    return Checker(Runner(job_named(job), settings))._strict(columns)
