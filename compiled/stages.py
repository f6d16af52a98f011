"""Taking the instructions, demos and calibration out of a program, and putting them into one."""

from collections.abc import Mapping
from typing import Any

import dspy
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails, to_jsonable_python

from veridic.compiled.artifact import Stage
from veridic.errors import UsageError
from veridic.models.prompts.markup import defused
from veridic.models.prompts.phrasing import phrasing_of, rephrased
from veridic.programs.calibration import Fit, calibration_of


def plain_demo(signature: type[dspy.Signature], demo: Mapping[str, Any]) -> dict[str, Any]:
    """The stage's own fields of `demo`, as JSON values. A row's other columns are not kept."""
    return {name: to_jsonable_python(demo[name]) for name in signature.fields if name in demo}


def mistyped(signature: type[dspy.Signature], demo: Mapping[str, Any]) -> tuple[str, ErrorDetails] | None:
    """The first field of `demo` whose value is not of its type, and what is wrong with it."""
    for name, value in demo.items():
        try:
            TypeAdapter(signature.fields[name].annotation).validate_python(value)
        except ValidationError as error:
            return name, error.errors()[0]
    return None


def stages_of(program: dspy.Module) -> dict[str, Stage]:
    return {
        name: Stage(
            inputs=list(stage.signature.input_fields),
            outputs=list(stage.signature.output_fields),
            instructions=stage.signature.instructions,
            phrasing=phrasing_of(stage.signature.output_fields),
            demos=[plain_demo(stage.signature, demo) for demo in stage.demos],
        )
        for name, stage in program.named_predictors()
    }


def fit_of(program: dspy.Module) -> Fit | None:
    calibration = calibration_of(program)
    return calibration.fit if calibration else None


def apply(stages: Mapping[str, Stage], fit: Fit | None, program: dspy.Module, source: object) -> None:
    """Give `program` these stages and this calibration: all of them, or nothing and a `UsageError`."""
    own, calibration = dict(program.named_predictors()), calibration_of(program)
    if fit and (fault := calibration.misfit(fit) if calibration else "has no place in its method"):
        raise UsageError(f"{source} is damaged: its calibration {fault}. Compile it again.")
    if own.keys() != stages.keys():
        raise UsageError(f"{source} has the stages {', '.join(stages) or 'none'}, but its method has {', '.join(own)}.")
    for name, stage in own.items():
        if fault := _misfit(stages[name], stage.signature):
            raise UsageError(f"{source} is damaged: its stage {name} {fault}. Compile it again.")
    for name, stage in own.items():
        # A file is untrusted text too, and the program may run under one of DSPy's own adapters.
        stage.signature = stage.signature.with_instructions(defused(stages[name].instructions))
        stage.signature = rephrased(stage.signature, stages[name].phrasing)
        stage.demos = defused(stages[name].demos)
    if calibration:
        calibration.fit = fit


def _misfit(stored: Stage, signature: type[dspy.Signature]) -> str | None:
    if (stored.inputs, stored.outputs) != (list(signature.input_fields), list(signature.output_fields)):
        return "has other fields than the method's"
    if stored.phrasing and (fault := stored.phrasing.misfit(signature)):
        return f"has a phrasing that does not fit: it {fault}"
    for demo in stored.demos:
        if not (
            demo.keys() <= signature.fields.keys() and demo.keys() & stored.inputs and demo.keys() & stored.outputs
        ):
            return "has a demo with other fields than its own"
        if found := mistyped(signature, demo):
            return f"has a demo whose {found[0]} is not of that field's type"
    return None
