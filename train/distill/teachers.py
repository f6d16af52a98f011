"""Traces, from a model, from the gold labels, or from a file. A trace is a result, with its calls among its steps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dspy
from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from veridic.batch.reading.sources import read_rows
from veridic.batch.rows import Row as FileRow
from veridic.batch.rows import checked_label
from veridic.batch.runner import Runner
from veridic.compiled.row_hashes import row_hash
from veridic.digests import digest
from veridic.errors import RowError, UsageError
from veridic.eval.benchmarks.base import Row
from veridic.eval.spans import gold_spans
from veridic.inputs import AnswerInputs, VerifyInputs
from veridic.jobs import Job
from veridic.metrics.answers import references
from veridic.models.prompts.adapter import CompactAdapter, UnreadableReply
from veridic.programs.calibration import calibration_of
from veridic.signatures.distilling import HINT
from veridic.train.distill.recipe import GOLD
from veridic.train.hinting import Hinting
from veridic.types import Failure, Finding, Result, Step


class Call(Step):
    """One call to the stage `name`. Made by a teacher, or for a student to learn."""

    stage: str = "call"
    name: str
    inputs: dict[str, Any]
    outputs: dict[str, Any]
    scores: dict[str, float] | None = None
    faults: list[tuple[int, int]] | None = None  # The places of the given answer's faulty words, where they are known.


def calls_in(trace: Result) -> list[Call]:
    return [Call.model_validate(step.model_dump()) for step in trace.steps if step.stage == "call"]


def is_confident(trace: Result, least: float) -> bool:
    own = (trace.scores or {}).get(str(trace.verdict), 0.0)
    return (own if trace.confidence is None else trace.confidence) >= least


class _Recorded(dspy.Module):
    """Adds a program's calls to its steps. Those that it overruled, such as outvoted paths, are not among them."""

    def __init__(self, program: dspy.Module, job: Job, hints: Mapping[str, str]) -> None:
        super().__init__()
        self.program, self._inputs, self._hints = program, job.inputs, hints

    def forward(self, **inputs: Any) -> dspy.Prediction:
        hint, trace = self._hints.get(row_hash(self._inputs.read(inputs))), list[Any]()
        with dspy.context(trace=trace, **({"adapter": Hinting(hint)} if hint else {})):
            prediction = self.program(**inputs)
        names = {id(stage): name for name, stage in self.program.named_predictors()}
        for stage, given, reply in trace:
            shown = {name: given[name] for name in stage.signature.input_fields if name in given}
            written = {name: reply[name] for name in stage.signature.output_fields}
            fields = to_jsonable_python({"inputs": shown, "outputs": written})
            prediction.steps.append(Call(name=names[id(stage)], **fields))
        return prediction


def recording(runner: Runner, rows: Sequence[Row], hint: bool) -> Runner:
    job = runner.job
    hinted = [row for row in rows if hint and row["label"]]
    golds = {row_hash(job.inputs.read(row)): job.decision.write(row["label"], _gold_answer(row)) for row in hinted}
    program = runner.program.deepcopy()
    reasons = any(len(stage.signature.output_fields) > 1 for stage in program.predictors())
    if (calibration := calibration_of(program)) and (hint or reasons):
        calibration.anchors = ()  # Debiasing could flip a verdict, which would then contradict its reasons.
    recorder = runner.using(_Recorded(program, job, {key: gold for key, gold in golds.items() if gold}), runner.lm)
    recorder.identity["program"] = digest([recorder.identity["program"], hint and HINT])
    return recorder


def gold_traces(rows: Sequence[Row]) -> list[Result]:
    """An unlabelled row gives an error row."""
    unlabelled = Failure(kind="input", message="The row has no label.")
    return [
        Result(
            id=row["id"], input=row, method=GOLD, verdict=row["label"], error=None if row["label"] else unlabelled
        ).model_copy(
            update={"answer": _gold_answer(row), "candidates": row.get("rivals") or [], "findings": _marked(row)}
        )
        for row in rows
    ]


def _marked(row: Row) -> list[Finding] | None:
    """The faulty words of an answer, if the row has them."""
    answer = VerifyInputs.read(row).answer if row["label"] == "incorrect" else ""
    if not (spans := answer and gold_spans(row, answer)):
        return None
    return [
        Finding(start=start, end=end, text=answer[start:end], kind="unsupported", score=1.0, evidence=[])
        for start, end in spans
    ]


def _gold_answer(row: Row) -> str | None:
    golds = references(row)
    choices = AnswerInputs.read(row).choices if golds else []
    return next((gold for gold in golds if gold in choices or not choices), None)


def traces_in(path: Path, job: Job, method: str, encoding: str | None) -> list[Result]:
    """Each line is a result of any method, or a row's columns with the `reply` that the student should give."""
    traces = []
    for line in read_rows(path, encoding):
        try:
            is_result = {"input", "verdict"} <= line.columns.keys()
            if not (is_result or isinstance(line.columns.get("reply"), str)):
                raise RowError("input", "A trace is a result, or a row with a `reply`.")
            trace = Result.model_validate(line.columns) if is_result else _replied(dict(line.columns), job, method)
            trace.input, trace.mapped = trace.fields, {}
            if not trace.error:
                job.inputs.read(trace.input)
        except (RowError, ValidationError) as error:
            raise UsageError(f"{path}, line {line.line}: {line.fault or ' '.join(str(error).split())}") from None
        trace.input["label"] = checked_label(FileRow(trace.input, line.line), job, path) or None
        traces.append(trace)
    return traces


def _replied(row: Row, job: Job, method: str) -> Result:
    reply, stages = row.pop("reply"), job.method(method).build().named_predictors()
    if len(stages) > 1:
        raise RowError("input", f"A `reply` is one call's, and {method} makes several. Give its results.")
    (name, stage), shown = stages[0], job.decision.shown(job.inputs.read(row))
    try:
        outputs = to_jsonable_python(CompactAdapter().parse(stage.signature, reply))
    except UnreadableReply as error:
        return Result(input=row, error=Failure(kind="unreadable", message=error.cause, reply=reply))
    verdict, call = job.decision.read(shown | outputs), Call(name=name, inputs=shown, outputs=outputs)
    answer = None if verdict in job.decision.abstentions else outputs.get("answer")
    return Result(input=row, method=method, verdict=verdict, answer=answer, steps=[call])
