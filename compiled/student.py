"""What a student's folder says of itself beside PEFT's files, and what `--adapter` brings with it."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from veridic.compiled.artifact import SHIPPED, Model, Part, ProgramSettings
from veridic.compiled.row_hashes import RowHash
from veridic.errors import UsageError
from veridic.jobs import JOBS, Job
from veridic.metrics.intervals import Estimate
from veridic.models.hosted import is_hosted
from veridic.models.lm import uses_specialists
from veridic.models.lora import NO_ADAPTER, Lora
from veridic.programs.calibration import Fit
from veridic.settings import Settings
from veridic.versioned import read_versioned

MANIFEST = "veridic.json"


class Student(Part):
    format: Literal["veridic-student"] = "veridic-student"
    format_version: int = Field(default=1, ge=1)
    job: str
    method: str
    model: Model
    stages: list[str]  # Of a reader, by their fields. A chat model serves them all.
    settings: ProgramSettings
    data: dict[str, JsonValue]
    training: dict[str, JsonValue]
    scores: dict[str, dict[str, Estimate]] = Field(default_factory=dict)
    calibration: Fit | None = None
    training_rows: list[RowHash]


def student_in(adapter: str | Path | None) -> Student | None:
    """None for an adapter that was made elsewhere."""
    if adapter in (None, NO_ADAPTER) or not (path := Path(str(adapter)).expanduser() / MANIFEST).is_file():
        return None
    student = read_versioned(Student, path, path, "student's manifest", "`veridic distill`")
    if student.job not in JOBS or student.method not in JOBS[student.job].methods:
        raise UsageError(f"{adapter} is for {student.job} with {student.method}, which this Veridic does not have.")
    return student


def with_adapter(job: Job, settings: Settings) -> tuple[Settings, Lora | None]:
    """`settings` with what the adapter brings, and its weights if they are at hand. A reader may have a shipped one."""
    source = settings.adapter
    if source == NO_ADAPTER:
        return settings, None
    if source is None:
        name = settings.method or job.default
        shipped = SHIPPED / f"{job.name}-{name}"
        is_default = shipped.is_dir() and uses_specialists(settings, job.method(name).specialists)
        return settings, _lora(shipped, student_in(shipped)) if is_default else None
    folder, student = Path(source).expanduser(), student_in(source)
    if settings.base_url and not folder.is_dir():
        return settings, None  # Only the server knows it.
    if student:
        settings = _with_student(job, settings, student)
    lora, method = _lora(folder, student), settings.method or job.default
    is_reader = any(lora.is_for(kind.model) for kind in job.method(method).specialists.values())
    if settings.base_url:
        if is_reader:
            raise UsageError(f"{source} is an adapter for a reader, which runs in this process. Drop --base-url.")
        return settings, lora
    if settings.model is not None and not lora.is_for(str(settings.model)):
        raise UsageError(f"{source} is an adapter for {lora.base}, not {settings.model}. Drop --model.")
    model = str(settings.model or lora.base)  # A file never decides that rows go to a provider.
    return settings.model_copy(update={"model": None if is_reader else "hf:" * is_hosted(model) + model}), lora


def _lora(folder: Path, student: Student | None) -> Lora:
    return replace(Lora.read(folder), stages=tuple(student.stages)) if student else Lora.read(folder)


def _with_student(job: Job, settings: Settings, student: Student) -> Settings:
    if student.job != job.name:
        raise UsageError(f"{settings.adapter} is a student for {student.job}, not {job.name}.")
    if settings.method not in (None, student.method):
        raise UsageError(f"{settings.adapter} learned the method {student.method}, not {settings.method}.")
    brought = student.settings.not_in(settings)
    return settings.model_copy(update={**brought, "method": student.method})
