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
    model, fit = _own(job, home())
    program = copy.copy(program)
    program.calibration = Calibration(program.calibration.verdicts, program.calibration.signals)
    program.calibration.fit = fit
    forward = type(program).forward
    if isinstance(model, ChatModel):
        with dspy.context(lm=model, adapter=CompactAdapter()):
            return forward(program, **inputs)
    program.reader = model
    return forward(program, **inputs)


@cache
def _own(job: str, _caches_in: Path) -> tuple[Any, Fit]:
    from veridic.models.specialists.panel import Panel
    from veridic.reader.reader import Reader

    folder, settings = SHIPPED / f"{job}-grounded", Settings.checked()
    fit = Fit.model_validate(json.loads(folder.with_suffix(".json").read_bytes())["calibration"])
    if folder.is_dir():
        return Reader(BASE, settings, Lora.read(folder)), fit
    return ChatModel(Panel(specialists.ANSWER, settings)), fit
