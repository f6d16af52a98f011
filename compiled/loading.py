"""What `--program` brings with it: a method, a model and settings."""

from pathlib import Path
from typing import Any

import dspy

from veridic.compiled.artifact import Artifact, Model, Stage, read_artifact
from veridic.compiled.saved_state import saved_program
from veridic.compiled.stages import apply, stages_of
from veridic.compiled.upgrading import upgrade_program
from veridic.errors import UsageError
from veridic.jobs import JOBS, Job
from veridic.models.transports.hosted import is_hosted
from veridic.models.weights.lora import NO_ADAPTER
from veridic.settings import DEFAULT_MODEL, Settings


def model_of(settings: Settings) -> Model:
    """The model that `settings` names, in a form that means the same from any folder."""
    name = str(settings.model or DEFAULT_MODEL)
    if settings.base_url:
        return Model(name=name, runs="server")
    if settings.lm is not None or is_hosted(name):
        return Model(name=name, runs="hosted")
    folder = Path(name).expanduser()
    return Model(name=str(folder.resolve()) if folder.is_dir() else name.removeprefix("hf:"), runs="here")


def open_program(source: str | Path, method: str | None = None) -> Artifact:
    """The artifact at `source`, once it is known to fit its method."""
    artifact = saved_program(source, method) or read_artifact(source)
    if artifact.job not in JOBS or artifact.method not in JOBS[artifact.job].methods:
        raise UsageError(f"{source} is for {artifact.job} with {artifact.method}, which this Veridic does not have.")
    upgrade_program(artifact, source)
    build(artifact, source)
    return artifact


def build(artifact: Artifact, source: object, **options: Any) -> dspy.Module:
    """The compiled module. `options` go to its constructor, over the artifact's own."""
    method = JOBS[artifact.job].methods[artifact.method]
    options = artifact.settings.model_dump(exclude={"max_tokens"}, exclude_none=True) | options
    if unknown := [name for name in options if not method.takes(name)]:
        raise UsageError(f"{source} uses the method {artifact.method}, which has no use for {unknown[0]}.")
    program = method.build(**options)
    apply(_stages_for(artifact, program), artifact.calibration, program, source)
    return program


def _stages_for(artifact: Artifact, program: dspy.Module) -> dict[str, Stage]:
    """`repair` adds a stage. A file that was compiled with it also runs without, and the other way round."""
    own = stages_of(program)
    if ("rewrite" in own) == bool(artifact.settings.repair):
        return artifact.stages
    return {name: artifact.stages.get(name, stage) for name, stage in own.items()}


def with_program(job: Job, settings: Settings, artifact: Artifact) -> Settings:
    """`settings` with what the program brings, where the user gave nothing else."""
    source = settings.program
    if artifact.job != job.name:
        raise UsageError(f"{source} is a program for {artifact.job}, not {job.name}. Run `veridic {artifact.job}`.")
    if settings.method not in (None, artifact.method):
        raise UsageError(
            f"{source} is a program for the method {artifact.method}, not {settings.method}. Drop --method."
        )
    brought = artifact.settings.not_in(settings)
    if artifact.model.is_default and not artifact.model.adapter and settings.adapter is None:
        brought["adapter"] = NO_ADAPTER
    if settings.model is None and settings.adapter in (None, NO_ADAPTER):
        brought["model"] = _brought_model(artifact.model, settings)
    return settings.model_copy(update={**brought, "method": artifact.method})


def _brought_model(model: Model, settings: Settings) -> str | None:
    """A file never decides where rows are sent: only the user names a server or a provider."""
    if settings.base_url:
        return model.name if model.runs == "server" else None
    if model.is_default:
        return None
    if model.runs == "anywhere":
        return DEFAULT_MODEL  # Not the reader, which has no use for prompts.
    if model.runs == "server":
        raise UsageError(f"{settings.program} was compiled on a server's {model.name}. Pass --base-url, or a --model.")
    if model.runs == "hosted":
        raise UsageError(
            f"{settings.program} was compiled on {model.name}. To send your rows there, pass that --model."
        )
    return f"hf:{model.name}" if is_hosted(model.name) else model.name


def apply_on(running: Model, artifact: Artifact, program: dspy.Module, source: object) -> list[str]:
    """Give `program` what holds of `artifact` on the model that runs. Returns the warnings."""
    same = running.is_like(artifact.model)
    apply(_stages_for(artifact, program), artifact.calibration if same else None, program, source)
    if same or artifact.outdated or artifact.model.runs == "anywhere":
        return [*filter(None, [artifact.outdated])]
    lost = "Its calibration is not used" if artifact.calibration else "What it gained there may not hold"
    return [f"The program was compiled on {artifact.model.title}. {lost} on {running.title}."]
