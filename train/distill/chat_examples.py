"""A trace as calls for a chat student: the teacher's own if both run one method, or else one call written from it."""

from typing import Any

import dspy

from veridic.inputs import Inputs
from veridic.jobs import Job
from veridic.programs.decision import Decision
from veridic.signatures import distilling as say
from veridic.train.distill.reader_examples import READER_EXAMPLES
from veridic.train.distill.teachers import Call, calls_in
from veridic.train.sqv_steps import clipped, in_format, sqv_step
from veridic.types import Result

_QUOTING = "grounded"


def chat_examples(trace: Result, row: Inputs, program: dspy.Module, job: Job, method: str) -> list[Call]:
    """Empty if the trace lacks what the student's reply must hold."""
    decision, ((name, stage), *others) = job.decision, program.named_predictors()
    if trace.method == method and (calls := calls_in(trace)):
        decided = [decision.read(call.inputs | call.outputs) for call in calls if decision.field in call.outputs]
        if job.method(method).reader or decided[-1:] == [trace.verdict]:
            return calls
        if len(stage.signature.output_fields) > 1:  # Code overruled the reply, and so its reasons too.
            return []
    if job.method(method).reader:  # It makes no calls that a chat model could copy.
        return list(READER_EXAMPLES[type(program)](program, row, trace))
    outputs: dict[str, Any] = {decision.field: decision.write(str(trace.verdict), trace.answer)}
    if think := stage.signature.output_fields.get("think"):
        steps = [step.model_dump() for step in trace.steps if step.stage == "sqv"] or _readings(trace, row)
        outputs["think"] = in_format(think.annotation, steps)
    if "reasoning" in stage.signature.output_fields:
        outputs["reasoning"] = _reasoning(trace, decision)
    if others or not all(outputs.get(field) for field in stage.signature.output_fields):
        return []
    return [Call(name=name, inputs=decision.shown(row), outputs=outputs)]


def _reasoning(trace: Result, decision: Decision) -> str:
    """The teacher's last reasons for its verdict, or else what its steps assert, or else its quotes."""
    for call in reversed(calls_in(trace)):
        reasons = call.outputs.get("reasoning") or call.outputs.get("reasons")
        if reasons and decision.field in call.outputs and decision.read(call.inputs | call.outputs) == trace.verdict:
            return str(reasons)
    paths: list[list[str]] = [[]]
    for step in (step.model_dump() for step in trace.steps):
        paths[-1] += step.get("statements") or [*filter(None, [step.get("reasons")])]
        if step["stage"] == "vote":
            won = step["verdict"] == trace.verdict and step["answer"] == trace.answer
            paths[-1:] = [paths[-1], []] if won else [[]]
    quotes = [say.QUOTED.format(quote=clipped(each.quote, trace.answer or "")) for each in trace.evidence]
    lack = say.UNQUOTED.get(str(trace.reason or trace.verdict), "") if trace.method == _QUOTING else ""
    return " ".join(dict.fromkeys(paths[0] or quotes)) or lack


def _readings(trace: Result, row: Any) -> list[dict[str, str]]:
    """The answer or the two rivals of `grounded`, each with its quote."""
    if trace.method != _QUOTING:
        return []
    answers = [trace.answer] if trace.answer else trace.candidates
    return [sqv_step(row, [(answer, each.quote) for answer, each in zip(answers, trace.evidence, strict=False)])]
