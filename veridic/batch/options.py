"""What a command's settings mean for its method. Commands check these before they load anything."""

from pathlib import Path
from typing import Any

import yaml

from veridic.compiled.artifact import Artifact
from veridic.compiled.loading import open_program, with_program
from veridic.compiled.student import with_adapter
from veridic.errors import UsageError
from veridic.jobs import Job
from veridic.models.weights.lora import Lora
from veridic.programs.stance.codebook import entries_of
from veridic.settings import Settings
from veridic.text.decoding import read_text


def resolved(job: Job, settings: Settings) -> tuple[Settings, Lora | None, Artifact | None]:
    """With what their program and their adapter bring."""
    artifact = None if settings.program is None else open_program(settings.program, settings.method)
    return *with_adapter(job, with_program(job, settings, artifact) if artifact else settings), artifact


def choose_method(job: Job, settings: Settings) -> tuple[str, list[str]]:
    """The method that will really run, and what each row should say about that."""
    name = settings.method or job.default
    method = job.method(name)
    if settings.knowledge is not None and not method.takes("knowledge"):
        return name, [f"{name} retrieves nothing, so the knowledge was not used."]
    if settings.knowledge is None and method.without_knowledge:
        return method.without_knowledge, [f"Without --knowledge, {name} runs as {method.without_knowledge}."]
    return name, []


def program_options(job: Job, name: str, settings: Settings) -> dict[str, Any]:
    """The settings that go to the program's constructor. One that it has no use for is refused."""
    if settings.repair and not job.method(name).takes("repair"):
        fix = "Leave it out, or run `veridic verify` with the method grounded."
        raise UsageError(f"{job.name} with {name} marks no faulty words, so it has no use for --repair. {fix}")
    names = {"temperature", "stop_early", "threshold", "codebook", "repair"}
    options = settings.model_dump(include=names, exclude_defaults=True)
    for option in options:
        if not job.method(name).takes(option):
            raise UsageError(f"The method {name} has no use for --{option.replace('_', '-')}. Leave it out.")
    if settings.codebook:
        options["codebook"] = _read_codebook(settings.codebook, settings.encoding)
    return options


def _read_codebook(path: Path, encoding: str | None) -> dict[str, Any]:
    try:
        entries = entries_of(yaml.load(read_text(path, encoding), yaml.BaseLoader))  # `No` and `1984` stay text.
    except yaml.YAMLError as error:
        raise UsageError(f"{path} is not YAML or JSON: {' '.join(str(error).split())}") from None
    return {target: entry.model_dump() for target, entry in entries.items()}
