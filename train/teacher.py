"""What the `--teacher` flags of `compile` and `distill` mean."""

from pathlib import Path
from typing import Any

from veridic.compiled.loading import model_of
from veridic.errors import UsageError
from veridic.jobs import job_named
from veridic.settings import Settings
from veridic.train.distill.recipe import GOLD


def teacher_settings(student: Settings, model: str | None, base_url: str | None, key_variable: str) -> Settings | None:
    """The chat model that the flags name, if any, with those of the student's settings that suit both."""
    if model is None and base_url is None:
        return None
    shared = student.model_dump(include={"seed", "cache", "concurrency", "timeout", "thinking_tokens"})
    teacher = Settings.checked(**shared, model=model, base_url=base_url, key_variable=key_variable)
    here = student.model_dump(include={"device", "precision"})
    return teacher.model_copy(update=here) if model_of(teacher).runs == "here" else teacher


def teacher_named(
    job: str, student: Settings, name: str | None, base_url: str | None, key_variable: str, more: dict[str, Any]
) -> Settings | Path | None:
    """For `distill`: a model's settings, a file of traces, or None for the gold labels."""
    more, default = {option: value for option, value in more.items() if value is not None}, job_named(job).default
    is_file = name is not None and (name.endswith(".jsonl") or Path(name).is_file())
    if is_file or name == GOLD or not (name or base_url or more):
        if base_url or more:
            raise UsageError(f"--teacher {name} runs no model. Drop the other --teacher flags.")
        if is_file and not Path(str(name)).is_file():
            raise UsageError(f"There is no file of traces at {name}. Check the path.")
        return Path(str(name)) if is_file else None
    if name == default:
        name, more = None, {"method": default} | more
    shared = student.model_dump(include={"seed", "cache", "concurrency", "timeout", "device", "precision"})
    teacher = teacher_settings(student, name, base_url, key_variable) or Settings(**shared)
    limits = student.model_dump(include={"max_tokens", "thinking_tokens"}, exclude_defaults=True)
    return teacher.model_copy(update=limits | more)
