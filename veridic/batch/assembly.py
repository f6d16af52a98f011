"""From a job and its settings to a program that is ready to run."""

import copy
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, Self

import dspy

from veridic.batch.options import choose_method, program_options, resolved
from veridic.compiled.artifact import Model, read_artifact, shipped_names
from veridic.compiled.loading import apply_on, model_of
from veridic.compiled.stages import apply, fit_of, stages_of
from veridic.compiled.student import student_in
from veridic.compiled.upgrading import first_prompts
from veridic.digests import digest
from veridic.jobs import Job, Method
from veridic.models.engine import Engine
from veridic.models.lm import ChatModel, open_engine
from veridic.models.prompts.adapter import CompactAdapter
from veridic.models.prompts.form import form_of
from veridic.models.weights.lora import NO_ADAPTER, Lora
from veridic.programs.calibration import calibration_of
from veridic.programs.unaided import with_own_model
from veridic.settings import SHIPPED, Settings

if TYPE_CHECKING:
    from veridic.reader.reader import Reader

_AFTER_THE_VERDICT = ("rewrite",)  # Stages whose prompts are part of the setting `repair`, and not of `program`.


class Assembly:
    """A method with its model, knowledge and compiled state, and the `identity` under which its runs resume."""

    def __init__(self, job: Job, settings: Settings) -> None:
        settings, self.lora, self.artifact = resolved(job, settings)
        self.job = job
        self.settings = settings
        self.name, self.warnings = choose_method(job, settings)
        self.method = job.method(self.name)
        options = program_options(job, self.name, settings)
        self.engine = engine_of(self.method, settings, self.lora)
        self.sampling = {**job.sampling, **settings.model_dump(include={"max_tokens"}, exclude_none=True)}
        self.lm = ChatModel(self.engine, **self.sampling) if isinstance(self.engine, Engine) else None
        knowledge = None
        if settings.knowledge is not None and self.method.takes("knowledge"):
            from veridic.evidence.index import Index

            knowledge = Index.open(settings.knowledge, encoding=settings.encoding)
        self.options = {**options, **({} if knowledge is None else {"knowledge": knowledge})}
        self.program = self.method.build(**self.options)
        if self.lm is None:
            self.program.reader = self.engine
        self._compile()
        if settings.repair and self.lm:
            options |= {"repair": {**self._checking(), "program": fingerprint(self.program)}}
        if (calibration := calibration_of(self.program)) and settings.adapter not in (None, NO_ADAPTER):
            calibration.anchors = ()  # A student has learned its lean from rows that are nearer to the user's.
        if calibration and not settings.calibrated:
            options |= {"calibrated": False} if calibration.anchors else {}
            calibration.turn_off()
        self.identity: dict[str, Any] = {
            "job": job.name,
            "method": self.name,
            "program": fingerprint(self.program, _AFTER_THE_VERDICT),
            "model": self.engine.identity,
            "knowledge": None if knowledge is None else knowledge.fingerprint,
            "settings": {**self.sampling, **options, "seed": settings.seed, "entropy": settings.entropy},
        }

    def _checking(self) -> dict[str, Any]:
        """Choose the reader that checks a chat model's repairs. Returns its identity."""
        self.program.checking = Settings.checked(cache=self.settings.cache, device=self.settings.device)
        return dict(with_own_model(self.program, self.job.name, self.program.checking).reader.identity)

    def _compile(self) -> None:
        """Give the program what the user's file holds. Its calibration may also be a student's, or a shipped one."""
        student, calibration = student_in(self.settings.adapter), calibration_of(self.program)
        if self.artifact:
            self.warnings += apply_on(self.model, self.artifact, self.program, self.settings.program)
        if student and student.outdated:
            self.warnings.append(student.outdated)
        if self.artifact and not self.artifact.outdated:
            return
        if student and not student.outdated:
            learned = {name: student.prompts.get(name, own) for name, own in stages_of(self.program).items()}
            apply(learned, student.calibration, self.program, self.settings.adapter)
        elif calibration and self.method.uses_reader(self.settings) and self.settings.calibrated:
            names = (name for name in shipped_names() if name.startswith(f"{self.job.name}-{self.name}"))
            shipped = (read_artifact(SHIPPED / f"{name}.json") for name in names)
            if fitting := next((each for each in shipped if each.model.adapter == self.model.adapter), None):
                self.warnings += apply_on(self.model, fitting, self.program, self.name)
            else:
                self.warnings.append("This adapter brings no calibration. `veridic compile` fits one.")

    @property
    def model(self) -> Model:
        """What runs, as a compiled program records it."""
        versions = {name: self.engine.identity.get(name) for name in ("revision", "adapter")}
        if self.method.uses_reader(self.settings):
            return Model(name=self.engine.name, runs="reader", **versions)
        named = (
            self.settings.model_copy(update={"model": self.engine.name}) if self.settings.base_url else self.settings
        )
        return model_of(named).model_copy(update=versions)

    def using(self, program: dspy.Module, lm: ChatModel | None) -> Self:
        """The same with another state of its program, and another LM over its engine."""
        other = copy.copy(self)
        other.program, other.lm = program, lm
        other.identity = {**self.identity, "program": fingerprint(program, _AFTER_THE_VERDICT)}
        return other

    def as_begun(self, program: str | None) -> Self:
        """The same under its method's first prompts, if those have the fingerprint `program`."""
        if program == self.identity["program"] or not (stages := first_prompts(self.job.name, self.name)):
            return self
        first = self.program.deepcopy()
        apply(stages, fit_of(first), first, self.name)
        return self.using(first, self.lm) if fingerprint(first) == program and not self.artifact else self


def engine_of(method: Method, settings: Settings, lora: Lora | None) -> "Engine | Reader":
    """The model that `settings` names, or else the method's own."""
    if not method.uses_reader(settings):
        return open_engine(settings, lora)
    from veridic.reader.reader import Reader

    return Reader(str(method.reader), settings, lora)


def fingerprint(program: dspy.Module, without: Collection[str] = ()) -> str:
    """Changes with the program's wording, demos, fields and calibration, so that a run never resumes under others."""
    adapter = CompactAdapter()
    stages = {
        name: [repr(adapter.format(stage.signature, stage.demos, {})), repr(form_of(stage.signature.output_fields))]
        for name, stage in program.named_predictors()
        if name not in without
    }
    fit = fit_of(program)
    return digest([stages, fit and fit.model_dump()])[:16]
