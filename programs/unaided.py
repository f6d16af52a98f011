"""`grounded` in a program that has no LM: it then runs on the reader, with the calibration that ships for that."""

import copy
import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import dspy

from veridic.models.weights.lora import Lora
from veridic.programs.calibration import Calibration, Fit
from veridic.reader.wording import BASE
from veridic.settings import SHIPPED, SHIPPED_READER, Settings, home

if TYPE_CHECKING:
    from veridic.reader.reader import Reader


def lacks_model(program: dspy.Module) -> bool:
    return not (getattr(program, "reader", None) or dspy.settings.lm or any(each.lm for each in program.predictors()))


def on_own_model(program: dspy.Module, job: str, **inputs: Any) -> dspy.Prediction:
    """`program` itself is not changed, so it still takes an LM that is configured later."""
    program = with_own_model(program, job, Settings.checked())
    return type(program).forward(program, **inputs)


def with_own_model(program: dspy.Module, job: str, settings: Settings) -> dspy.Module:
    """A copy with the reader and its shipped calibration."""
    program = copy.copy(program)
    program.calibration = Calibration(program.calibration.verdicts, program.calibration.signals)
    program.reader, program.calibration.fit = _own(job, settings, home())
    return program


@cache
def _own(job: str, settings: Settings, _caches_in: Path) -> tuple["Reader", Fit]:
    from veridic.reader.reader import Reader

    fit = json.loads((SHIPPED / f"{job}-grounded.json").read_bytes())["calibration"]
    return Reader(BASE, settings, Lora.read(SHIPPED_READER)), Fit.model_validate(fit)
