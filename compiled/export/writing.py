"""Writing a program's stages into a folder, a file each."""

import json
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import dspy

from veridic.compiled.artifact import Artifact, shipped_names
from veridic.compiled.export.markdown import as_markdown
from veridic.compiled.export.messages import describe
from veridic.compiled.export.promptfoo import as_promptfoo
from veridic.compiled.loading import build, open_program
from veridic.errors import UsageError
from veridic.files import OR_FORCE, write_whole
from veridic.jobs import JOBS, Job
from veridic.settings import DEFAULT_MODEL

SUFFIXES = {"messages": ".json", "markdown": ".md", "promptfoo": ".yaml"}
BATCH = "openai-batch"


@dataclass(frozen=True)
class Exported:
    job: Job
    method: str
    program: dspy.Module
    artifact: Artifact | None
    sampling: dict[str, Any]

    @property
    def model(self) -> str | None:
        """The chat model that it was compiled on."""
        return self.artifact.model.name if self.artifact and not self.artifact.model.is_default else None


def exported(source: str, method_name: str | None) -> Exported:
    """`source` is a compiled program, or a job."""
    if source not in (*JOBS, *shipped_names()) and not Path(source).expanduser().exists():
        raise UsageError(
            f"Cannot read {source}. Name a compiled file, or one of: {', '.join([*JOBS, *shipped_names()])}."
        )
    if source in JOBS and not Path(source).is_file():
        job, name = JOBS[source], method_name or JOBS[source].default
        return Exported(job, name, job.method(name).build(), None, dict(job.sampling))
    artifact = open_program(source, method_name)
    if method_name not in (None, artifact.method):
        raise UsageError(f"{source} is a program for the method {artifact.method}, not {method_name}. Drop --method.")
    if artifact.outdated:
        logging.getLogger(__name__).warning(artifact.outdated)
    job, limit = JOBS[artifact.job], artifact.settings.model_dump(include={"max_tokens"}, exclude_none=True)
    return Exported(job, artifact.method, build(artifact, source), artifact, {**job.sampling, **limit})


def stage_files(export: Exported, form: str, model: str | None) -> dict[str, str]:
    """Each file's name and text."""
    if form not in SUFFIXES:
        raise UsageError(f"Unknown format {form!r}. Choose from: {', '.join([*SUFFIXES, BATCH])}.")
    texts, about = {}, {"job": export.job.name, "method": export.method}
    repair = bool(export.artifact and export.artifact.settings.repair)
    for name, uncompiled in export.job.method(export.method).build(repair).named_predictors():
        stage = describe(export.program, name, about, export.sampling)
        if form == "markdown":
            text = as_markdown(stage, export.artifact, uncompiled.signature.instructions)
        elif form == "promptfoo":
            text = as_promptfoo(stage, model or export.model or DEFAULT_MODEL)
        else:
            text = json.dumps(stage, indent=2, ensure_ascii=False)
        texts[f"{name}{SUFFIXES[form]}"] = text
    return texts


def write_files(named: dict[str, str], folder: Path, force: bool) -> list[Path]:
    texts = {folder / name: text.rstrip("\n") + "\n" for name, text in named.items()}
    try:
        for path, text in texts.items():  # An export is made to be filled in, so even ours may hold someone's work.
            if not force and path.exists() and path.read_bytes() not in (b"", text.encode()):
                raise UsageError(f"The export would overwrite {path}, which differs from it. {OR_FORCE}")
        folder.mkdir(parents=True, exist_ok=True)
        for path, text in texts.items():
            write_whole(path, [text.removesuffix("\n")])
    except OSError as error:
        raise UsageError(f"Cannot write in {folder}: {error.strerror}. Choose another folder.") from None
    return list(texts)
