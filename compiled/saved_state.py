"""A method that was saved with DSPy's own `save`, as a compiled program.

Only its instructions and demos are read. Its LM, and so any address or key, never is.
"""

import json
import logging
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import dspy
from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from veridic.compiled.artifact import Artifact, Model, ProgramSettings
from veridic.compiled.stages import plain_demo, stages_of
from veridic.errors import UsageError
from veridic.jobs import JOBS

log = logging.getLogger(__name__)


class _Signature(BaseModel):
    instructions: str = Field(pattern=r"\S")
    fields: list[dict[str, Any]]


class _Predictor(BaseModel):
    signature: _Signature
    demos: list[dict[str, Any]]


def saved_program(source: str | Path, method: str | None) -> Artifact | None:
    """None if `source` is no such file. Where several methods have the same stages, `method` says which it is."""
    path = Path(source).expanduser()
    if path.suffix == ".pkl" or (path / "program.pkl").exists():
        raise UsageError(f"{source} is a pickle, which can run any code. Save it with program.save('program.json').")
    try:
        state = dict(json.loads(path.read_bytes()))
        del state["metadata"]["dependency_versions"], state["metadata"]
    except (OSError, ValueError, TypeError, KeyError, RecursionError):
        return None
    calibration = state.pop("calibration", None)
    try:
        saved = TypeAdapter(dict[str, _Predictor]).validate_python(state)
        json.dumps(state, ensure_ascii=False).encode()  # JSON can spell half a character, which no model can read.
    except (ValidationError, UnicodeError):
        raise UsageError(f"{source} was saved by DSPy, and is damaged. Save it again.") from None
    if not (fitting := sorted(_fitting(saved), key=lambda each: (each[1] != method, _rewritten(each[2], saved)))):
        raise UsageError(f"{source} was saved by DSPy, but its stages, {', '.join(saved)}, are no method's of Veridic.")
    job, name, program = fitting[0]
    for key, stage in program.named_predictors():
        stage.signature = stage.signature.with_instructions(saved[key].signature.instructions)
        stage.demos = [demo for each in saved[key].demos if (demo := _shown(stage.signature, each))]
        if lost := len(saved[key].demos) - len(stage.demos):
            log.warning("%s: %d demos of %s lack its inputs or outputs, and are left out.", source, lost, key)
    if isinstance(calibration, dict) and calibration.get("fit"):
        log.warning("%s does not say which model its calibration is for, so that is not used.", source)
    model, settings = (
        Model(name="", runs="anywhere"),
        ProgramSettings.model_validate({"repair": "rewrite" in saved or None}),
    )
    return Artifact(job=job, method=name, model=model, settings=settings, stages=stages_of(program))


def _fitting(saved: dict[str, _Predictor]) -> Iterator[tuple[str, str, dspy.Module]]:
    """DSPy stores a field's prefix, and not its name."""
    theirs = {name: [field.get("prefix") for field in stage.signature.fields] for name, stage in saved.items()}
    for job in JOBS.values():
        for (name, method), repair in product(job.methods.items(), (False, True)):
            if repair and not method.takes("repair"):
                continue
            program = method.build(repair)
            ours = {key: stage.signature.dump_state()["fields"] for key, stage in program.named_predictors()}
            if theirs == {key: [field["prefix"] for field in fields] for key, fields in ours.items()}:
                yield job.name, name, program


def _rewritten(program: dspy.Module, saved: dict[str, _Predictor]) -> int:
    stages = program.named_predictors()
    return sum(stage.signature.instructions != saved[name].signature.instructions for name, stage in stages)


def _shown(signature: type[dspy.Signature], demo: dict[str, Any]) -> dict[str, Any] | None:
    """A labelled row becomes a demo as it is, and its context may be one text."""
    own = {name: value for name, value in plain_demo(signature, demo).items() if value is not None}
    lists = {name for name, field in signature.fields.items() if field.annotation == list[str]}
    own |= {name: [value] for name, value in own.items() if name in lists and isinstance(value, str)}
    return own if own.keys() & signature.input_fields.keys() and own.keys() & signature.output_fields.keys() else None
