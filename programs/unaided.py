"""`grounded` in a program that has no LM: it then runs on its own model, with the calibration that ships for that."""

import copy
import json
from functools import cache
from pathlib import Path
from typing import Any

import dspy

from veridic.models.lm import ChatModel
from veridic.models.prompts.adapter import CompactAdapter
from veridic.models.weights.lora import Lora
from veridic.programs.calibration import Calibration, Fit
from veridic.reader.wording import BASE
from veridic.settings import SHIPPED, Settings, home
from veridic.signatures import specialists


def lacks_model(program: dspy.Module) -> bool:
    return not (getattr(program, "reader", None) or dspy.settings.lm or any(each.lm for each in program.predictors()))


def on_own_model(program: dspy.Module, job: str, **inputs: Any) -> dspy.Prediction:
    """`program` itself is not changed, so it still takes an LM that is configured later."""
    program, model = with_own_model(program, job, Settings.checked())
    forward = type(program).forward
    if isinstance(model, ChatModel):
        with dspy.context(lm=model, adapter=CompactAdapter()):
            return forward(program, **inputs)
    return forward(program, **inputs)


def with_own_model(program: dspy.Module, job: str, settings: Settings) -> tuple[dspy.Module, Any]:
    """A copy with the shipped calibration, and the model, which the copy holds if it is a reader."""
    model, fit = _own(job, settings, home())
    program = copy.copy(program)
    program.calibration = Calibration(program.calibration.verdicts, program.calibration.signals)
    program.calibration.fit = fit
    if not isinstance(model, ChatModel):
        program.reader = model
    return program, model


@cache
def _own(job: str, settings: Settings, _caches_in: Path) -> tuple[Any, Fit]:
    from veridic.models.specialists.panel import Panel
    from veridic.reader.reader import Reader

    folder = SHIPPED / f"{job}-grounded"
    fit = Fit.model_validate(json.loads(folder.with_suffix(".json").read_bytes())["calibration"])
    if folder.is_dir():
        return Reader(BASE, settings, Lora.read(folder)), fit
    return ChatModel(Panel(specialists.ANSWER, settings)), fit
