"""What a student's folder says of itself beside PEFT's files, and what `--adapter` brings with it."""

from pathlib import Path
from typing import Literal

from pydantic import Field, JsonValue

from veridic.compiled.artifact import Model, ProgramSettings, Stage, Upgradable
from veridic.compiled.row_hashes import RowHash
from veridic.compiled.upgrading import upgrade_student
from veridic.errors import UsageError
from veridic.jobs import JOBS, Job
from veridic.metrics.intervals import Estimate
from veridic.models.transports.hosted import is_hosted
from veridic.models.weights.lora import HEADS, NO_ADAPTER, Lora
from veridic.programs.calibration import Fit
from veridic.settings import SHIPPED_READER, Settings
from veridic.versioned import read_versioned

MANIFEST = "veridic.json"


class Student(Upgradable):
    format: Literal["veridic-student"] = "veridic-student"
    format_version: int = Field(default=2, ge=1)
    job: str
    method: str
    model: Model
    stages: list[str]  # Those that a reader learned. A chat model serves them all.
    prompts: dict[str, Stage] = Field(default_factory=dict)  # Those that a chat model learned.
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
    upgrade_student(student, path.parent)
    return student


def with_adapter(job: Job, settings: Settings) -> tuple[Settings, Lora | None]:
    """`settings` with what the adapter brings, and its weights if they are at hand. A reader may have a shipped one."""
    source = settings.adapter
    if source in (None, NO_ADAPTER):
        is_bare = source == NO_ADAPTER and job.method(settings.method or job.default).runs_bare
        return settings, None if is_bare else _shipped(job, settings)
    folder, student = Path(str(source)).expanduser(), student_in(source)
    if settings.base_url and not folder.is_dir():
        return settings, None  # Only the server knows it.
    if student:
        settings = _with_student(job, settings, student)
    if student and student.outdated and student.stages and not settings.base_url:
        settings = (
            settings.model_copy(update={"model": None}) if str(settings.model) == student.model.name else settings
        )
        return settings, _shipped(job, settings)
    lora, method = Lora.read(folder), job.method(settings.method or job.default)
    is_reader = bool(student and student.stages and student.outdated) or lora.is_for(str(method.reader))
    if settings.base_url:
        if is_reader:
            raise UsageError(f"{source} is an adapter for a reader, which runs in this process. Drop --base-url.")
        return settings, lora
    if settings.model is not None and not lora.is_for(str(settings.model)):
        raise UsageError(f"{source} is an adapter for {lora.base}, not {settings.model}. Drop --model.")
    if is_reader and not (lora.has_heads or method.runs_bare):
        raise UsageError(f"{source} is no adapter for {job.name}: it lacks {HEADS}.")
    model = str(settings.model or lora.base)  # A file never decides that rows go to a provider.
    return settings.model_copy(update={"model": None if is_reader else "hf:" * is_hosted(model) + model}), lora


def _shipped(job: Job, settings: Settings) -> Lora | None:
    return Lora.read(SHIPPED_READER) if job.method(settings.method or job.default).uses_reader(settings) else None


def _with_student(job: Job, settings: Settings, student: Student) -> Settings:
    if student.job != job.name:
        raise UsageError(f"{settings.adapter} is a student for {student.job}, not {job.name}.")
    if settings.method not in (None, student.method):
        raise UsageError(f"{settings.adapter} learned the method {student.method}, not {settings.method}.")
    brought = student.settings.not_in(settings)
    return settings.model_copy(update={**brought, "method": student.method})
