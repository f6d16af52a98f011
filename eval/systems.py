"""The contenders of a run: a method alone, or a named set of options."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from veridic.compiled.artifact import Artifact
from veridic.compiled.loading import open_program, with_program
from veridic.compiled.student import Student, student_in, with_adapter
from veridic.errors import UsageError
from veridic.jobs import JOBS, Job
from veridic.settings import Settings

_NAME = re.compile(r"\w[\w.+-]*")  # It becomes a folder.
_EXAMPLE = "Write it as small=method=cot,model=HuggingFaceTB/SmolLM2-135M-Instruct."


@dataclass(frozen=True)
class System:
    name: str | None  # Without one, it goes by the method that runs.
    settings: Settings
    made: Sequence[Artifact | Student] = ()  # Its program and its adapter, where they say what they were made from.

    def enters(self, job: Job) -> bool:
        if self.made:
            return self.made[0].job == job.name
        return (self.settings.method or job.default) in job.methods

    def without_unused_temperature(self, job: Job) -> "System":
        """A paper's temperature is for the methods that sample, and others may stand beside them."""
        if not self.enters(job) or job.method(self.settings.method or job.default).takes("temperature"):
            return self
        return replace(self, settings=self.settings.model_copy(update={"temperature": None}))


def systems_of(methods: Sequence[str], specs: Sequence[str], shared: Mapping[str, Any]) -> list[System]:
    """A system for each method and each `NAME=SPEC`, over the `shared` options. With neither, the default method."""
    wanted: list[tuple[str | None, dict[str, Any]]] = [(None, {"method": method}) for method in dict.fromkeys(methods)]
    wanted += [_parsed(spec) for spec in specs]
    servers = {{**shared, **own}.get("base_url") for _, own in wanted} - {None}
    systems = []
    for name, own in wanted or [(None, {})]:
        options = {**shared, **own}
        if options.get("base_url") != shared.get("base_url") and (len(servers) > 1 or shared.get("base_url")):
            options["key_variable"] = own.get("key_variable")  # One server's key never goes to another.
        settings = Settings.checked(**options)
        artifact = None if settings.program is None else open_program(settings.program, settings.method)
        is_whole = settings.escalate is None  # Otherwise each goes to the reader or the chat model, as the run begins.
        if artifact and is_whole:
            settings = with_program(JOBS[artifact.job], settings, artifact)
        made = [each for each in (artifact, student_in(settings.adapter)) if each]
        if made and is_whole:
            settings, _ = with_adapter(JOBS[made[0].job], settings)
        systems.append(System(name, settings, made))
    return systems


def _parsed(spec: str) -> tuple[str, dict[str, Any]]:
    name, _, pairs = spec.partition("=")
    if not _NAME.fullmatch(name):
        raise UsageError(f"--system {spec!r} needs a name of letters, digits, dots and hyphens. {_EXAMPLE}")
    options = {}
    for pair in pairs.split(","):
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--system {name}: {pair!r} is not OPTION=VALUE. {_EXAMPLE}")
        options[key.strip().replace("-", "_")] = value.strip() or None
    return name, options
