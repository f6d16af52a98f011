"""`--escalate`: the reader takes every row, and a chat model only those that the reader doubts."""

from pathlib import Path

from veridic.compiled.loading import open_program
from veridic.errors import UsageError
from veridic.jobs import Job
from veridic.models.weights.lora import NO_ADAPTER, Lora
from veridic.settings import Settings
from veridic.types import Result, Step

_SHARED = {"device", "precision", "encoding", "cache", "repair", "calibrated"}
_THE_READERS = {"threshold", "codebook"}


class FirstOpinion(Step):
    """What the reader made of a row that went on to the chat model."""

    stage: str = "reader"
    verdict: str | None
    answer: str | None
    confidence: float | None


def sides_of(job: Job, settings: Settings) -> tuple[Settings | None, Settings]:
    """The reader's settings if it goes first, and the rest. A program or adapter goes to the side it was made for."""
    if settings.escalate is None:
        return None, settings
    if settings.model is None and settings.base_url is None:
        raise UsageError("--escalate needs a chat model to escalate to. Name one with --model or --base-url.")
    method = job.method(settings.method or job.default)
    own = {name for name in _THE_READERS if not method.takes(name)}
    if settings.program is not None and open_program(settings.program).model.is_default:
        own.add("program")
    folder, base = Path(str(settings.adapter)).expanduser(), str(job.method("grounded").reader)
    if settings.adapter == NO_ADAPTER or (folder.is_dir() and Lora.read(folder).is_for(base)):
        own.add("adapter")
    given = settings.model_dump(include=_SHARED | _THE_READERS | own, exclude_unset=True)
    return Settings(method="grounded", **given), settings.model_copy(update=dict.fromkeys(own))


def is_doubted(verdict: str | None, confidence: float | None, least: float) -> bool:
    """A verdict without a confidence, as on foreign text, counts as one of 0. `no_claims` never has one."""
    return verdict != "no_claims" and (confidence or 0.0) < least


def first_opinion(result: Result) -> FirstOpinion:
    """Of any result of a run that escalated, stored or not."""
    step = next((step for step in result.steps if step.stage == "reader"), result)
    return FirstOpinion.model_validate(step.model_dump(include={"verdict", "answer", "confidence"}))
