"""The five stages of a distillation. Each reads what the one before it wrote, and goes on from where it stopped."""

import itertools
import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from statistics import fmean

import dspy
from pydantic import ValidationError

from veridic.batch.journal import write_whole
from veridic.batch.runner import Runner
from veridic.compiled.artifact import Model, ProgramSettings
from veridic.compiled.loading import model_of
from veridic.compiled.student import MANIFEST, Student, student_in
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.runs import hardware
from veridic.jobs import job_named
from veridic.models.adapter import CompactAdapter
from veridic.programs.calibration import Fit, Signals, calibration_of
from veridic.settings import Settings
from veridic.train.calibrating import fit_to
from veridic.train.distill import grpo, teachers, training
from veridic.train.distill.card import card, counted
from veridic.train.distill.checks import check_teaching, noise_maker, pupil_of, teacher_of
from veridic.train.distill.comparing import labelled_by, scores_of
from veridic.train.distill.filtering import filtered
from veridic.train.distill.memory import needs_checkpointing, release_models
from veridic.train.distill.noise import with_noise
from veridic.train.distill.recipe import GOLD, STAGES, Recipe
from veridic.train.distill.sources import FEWEST_ROWS, divided, evidence_of, source_rows
from veridic.train.distill.students import ChatPupil, ReaderPupil
from veridic.train.distill.teachers import Call
from veridic.train.distill.workspace import Workspace
from veridic.types import Result


@dataclass(frozen=True)
class Voice:
    """How a front end shows what happens."""

    say: Callable[[str], None]
    bar: Callable[[str], AbstractContextManager[Callable[..., None]]]
    troubles: Callable[[Sequence[Result]], None]


class Distillation:
    def __init__(self, recipe: Recipe, voice: Voice) -> None:
        self.voice, self.job = voice, job_named(recipe.job)
        self.work, self.seed = Workspace(recipe.output), recipe.training.seed
        self.pupil, self.base, self.start = pupil_of(recipe, self.job)
        self.recipe = replace(recipe, teacher=teacher_of(recipe, self.job, self.pupil))

    def run(self, stages: Sequence[str]) -> None:
        if unknown := [stage for stage in stages if stage not in STAGES]:
            raise UsageError(f"Unknown stage {unknown[0]!r}. Choose from: {', '.join(STAGES)}.")
        self._check(stages)
        with self.work.locked():
            for stage in (stage for stage in STAGES if stage in stages):
                getattr(self, stage)()
                release_models()

    def _check(self, stages: Sequence[str]) -> None:
        teacher, longest = self.recipe.teacher, self.recipe.training.max_length
        if "noise" in stages:
            noise_maker(self.recipe, self.job)
            labelled = any(row["label"] for row in self._source)
            if teacher is None and not labelled:
                raise UsageError(f"{self.recipe.source} has no labelled rows. Label some, or name a --teacher.")
        if "traces" in stages:
            taught = self._teacher().name if isinstance(teacher, Settings) else None if teacher else GOLD
            check_teaching(self.recipe, self.job, self.pupil, taught)
        if "train" in stages:
            needs_checkpointing(self.pupil, longest, longest)
            grpo.check(self.recipe.training, self.pupil)
            self.pupil.files.with_weights()

    @cached_property
    def _source(self) -> list[Row]:
        return source_rows(self.recipe, self.job)

    def _teacher(self) -> Runner:
        """Made anew for each use, since a runner keeps its model in memory."""
        assert isinstance(self.recipe.teacher, Settings)
        return Runner(self.job, self.recipe.teacher)

    def _results(self, title: str, runner: Runner, rows: Sequence[Row]) -> list[Result]:
        with self.voice.bar(title) as progress:
            results = self.work.results(runner, rows, progress)
        self.voice.troubles(results)
        return results

    def noise(self) -> None:
        maker, is_reader = noise_maker(self.recipe, self.job), isinstance(self.pupil, ReaderPupil)
        lm = self._teacher().lm if maker == "teacher" else None
        parts = [*divided(self._source, self.job, self.recipe.aside, 1 + is_reader), []][:3]
        key, counts = digest([parts, maker, lm and lm.model, self.seed]), dict[str, int]()
        if self.work.noted("noise").get("key") != key:
            if maker != "none":
                done, total = itertools.count(1), sum(map(len, parts))
                with (
                    self.voice.bar("noise") as progress,
                    dspy.context(lm=lm, adapter=CompactAdapter(), disable_history=True),
                ):
                    parts, counts = with_noise(
                        parts, self.job.inputs, bool(lm), self.seed, lambda: progress(next(done), total)
                    )
            for name, rows in zip(("rows", "aside", "calibration"), parts, strict=True):
                self.work.write(name, rows)
            sizes = dict(zip(("to learn from", "kept aside", "to calibrate on"), map(len, parts), strict=True))
            sizes = {name: size for name, size in sizes.items() if size}
            self.work.note("noise", key=key, source=self._credit(), maker=maker, rows=sizes, counts=counts)
        noted = self.work.noted("noise")
        self.voice.say(f"Rows: {counted(noted['rows'])}.")
        if noted["counts"]:
            self.voice.say(f"Noise, by {maker}: {counted(noted['counts'])}.")

    def _credit(self) -> str:
        source = self.recipe.source
        known = None if Path(source).is_file() else BENCHMARKS[source]
        return self.recipe.credit or (f"{known.summary} ({known.source})" if known else Path(source).name)

    def traces(self) -> None:
        teacher, rows = self.recipe.teacher, self.work.read("rows")
        if isinstance(teacher, Path):
            traces = teachers.traces_in(teacher, self.job, self.pupil.method, self.base.encoding)
            name = f"the traces in {teacher.name}"
        elif teacher is None:
            traces, name = teachers.gold_traces(rows), "the rows' labels"
        else:
            runner = self._teacher()
            traces = self._results("traces", teachers.recording(runner, rows, self.recipe.hint), rows)
            name = f"`{runner.name}` on {runner.engine.name}" + ", given the gold as a hint" * self.recipe.hint
            if runner.name != self.pupil.method and isinstance(self.pupil, ChatPupil):
                name += f". Code wrote its steps in the form of `{self.pupil.method}`"
        self.work.write("traces", traces)
        self.work.note("traces", teacher=name)

    def filter(self) -> None:
        traces = teachers.traces_in(self.work.require("traces"), self.job, self.pupil.method, "utf-8")
        aside = {evidence_of(row, self.job) for name in ("aside", "calibration") for row in self.work.read(name)}
        found = filtered(traces, self.job, self.pupil, self.recipe, aside)
        self.voice.say(f"Of {len(traces):,} traces, kept: {counted(found.kept)}. Dropped: {counted(found.dropped)}.")
        if len(found.rows) < FEWEST_ROWS // 2:
            raise UsageError("Too few traces are left to train on. Give more rows or a better teacher, or try --hint.")
        for verdict in found.rare:
            self.voice.say(f"Warning: Few traces or none end in {verdict}, so the student will hardly give it.")
        self.work.write("examples", found.examples)
        self.work.write("chat", ({"messages": self.pupil.messages(call)} for call in found.examples))
        self.work.note("filter", method=self.pupil.method, kept=found.kept, dropped=found.dropped, rows=found.rows)

    def _examples(self) -> list[Call]:
        fix = "Run --stage filter with these options first."
        try:
            examples = [Call.model_validate(line) for line in self.work.read("examples")]
        except ValidationError:
            raise UsageError(f"{self.work.path('examples')} is damaged. {fix}") from None
        if self.work.noted("filter").get("method") != self.pupil.method or not (
            examples and all(self.pupil.fits(call, self.recipe.training.max_length) for call in examples)
        ):
            raise UsageError(f"The examples do not suit this method, student and --max-length. {fix}")
        return examples

    def train(self) -> None:
        examples, settings, files = self._examples(), self.recipe.training, self.pupil.files
        start = self.start and self.start.revision
        key = digest([[each.model_dump() for each in examples], asdict(settings), files.name, files.revision, start])
        if self.work.noted("train").get("key") == key and student_in(self.recipe.output):
            return self.voice.say("The student is trained already.")
        checkpoint = self.work.folder / f"checkpoint-{key[:16]}.safetensors"
        student = self._manifest(examples, self._trained(examples, checkpoint))
        self._publish(student)
        if isinstance(self.pupil, ReaderPupil):
            self._publish(student.model_copy(update={"calibration": self._calibration()}))
        self.work.note("train", key=key)
        return checkpoint.unlink()

    def _trained(self, examples: list[Call], checkpoint: Path) -> dict[str, float]:
        settings = self.recipe.training
        checkpointing = needs_checkpointing(self.pupil, *max(map(self.pupil.length, examples), key=sum))
        model = training.adapted(self.pupil, self.start, settings, checkpointing)
        with self.voice.bar("training") as progress:
            losses = training.train(model, self.pupil, examples, settings, checkpoint, progress)
        tenth, rank = max(1, len(losses) // 10), model.peft_config["default"].r
        facts = {"rank": rank, "first_loss": fmean(losses[:tenth]), "last_loss": fmean(losses[-tenth:])}
        if settings.grpo_steps and isinstance(self.pupil, ChatPupil):
            with self.voice.bar("grpo") as progress:
                facts["mean_reward"] = fmean(
                    grpo.reinforce(model, self.pupil, examples, settings, checkpointing, progress)
                )
        self.work.note("train")  # The folder is about to hold another student.
        training.save(model, self._model().name, self.recipe.output)
        return {name: round(value, 4) for name, value in facts.items()}

    def _model(self) -> Model:
        named = Settings.checked(model="hf:" * (not Path(self.pupil.files.name).is_dir()) + self.pupil.files.name)
        return model_of(named).model_copy(update={"revision": self.pupil.files.revision})

    def _manifest(self, examples: list[Call], facts: dict[str, float]) -> Student:
        rows, kept, earlier = (
            self.work.noted("noise"),
            self.work.noted("filter"),
            self.start and student_in(self.start.folder),
        )
        brought = self.base.model_dump(include=set(ProgramSettings.model_fields), exclude_defaults=True)
        return Student(
            job=self.job.name,
            method=self.pupil.method,
            model=self._model(),
            stages=self.pupil.served({call.name for call in examples}),
            settings=ProgramSettings(**brought),
            data={
                "source": rows.get("source"),
                "noise": rows.get("maker"),
                "teacher": self.work.noted("traces").get("teacher"),
                "traces_kept": kept["kept"],
                "traces_dropped": kept["dropped"],
                "examples": len(examples),
                "went_on_from": f"the adapter {self.start.folder.name}" if self.start else None,
            },
            training={**asdict(self.recipe.training), **facts, "device": self.pupil.device.type, "machine": hardware()},
            training_rows=sorted({*kept["rows"], *(earlier.training_rows if earlier else ())}),
        )

    def _publish(self, student: Student) -> None:
        output = self.recipe.output
        write_whole(
            output / MANIFEST, [json.dumps(student.model_dump(exclude_none=True), indent=1, ensure_ascii=False)]
        )
        write_whole(output / "README.md", card(student, output, self.pupil.auto_class.__name__))

    def _student(self) -> Runner:
        return Runner(self.job, self.base.model_copy(update={"adapter": self.recipe.output}))

    def _labelled(self, name: str) -> tuple[list[Row], bool]:
        """The rows of that file which can be scored, and whether their labels are their own."""
        rows = self.work.read(name)
        own = [row for row in rows if row["label"]]
        if own or not rows or not isinstance(self.recipe.teacher, Settings):
            return own, True
        return labelled_by(self._results("teacher", self._teacher(), rows), self.recipe.min_confidence), False

    def _calibration(self) -> Fit | None:
        """The one that ships was fitted on other scores."""
        (rows, _), runner = self._labelled("calibration"), self._student()
        results = [each for each in self._results("calibration", runner, rows) if each.steps] if rows else []
        read = [(each.input, Signals.model_validate(each.steps[-1].model_dump())) for each in results]
        calibration = calibration_of(runner.program)
        assert calibration is not None
        try:
            return fit_to(calibration, read, self.job.decision, self.seed)
        except UsageError:
            fix = f"Raise --aside, or run `veridic compile {self.job.name} FILE --adapter {self.recipe.output}`."
            self.voice.say(f"Warning: Too few rows of some verdict to calibrate, so there is no confidence. {fix}")
            return None

    def compare(self) -> None:
        if not (student := student_in(self.recipe.output)):
            raise UsageError(f"{self.recipe.output} holds no student yet. Run --stage train first, or all stages.")
        rows, own = self._labelled("aside")
        if not rows:
            return self.voice.say("No labelled rows were kept aside, so nothing is compared.")
        systems = {"base": lambda: Runner(self.job, self.base), "student": self._student}
        systems |= {"teacher": self._teacher} if own and isinstance(self.recipe.teacher, Settings) else {}
        runs = {}
        for name, runner in systems.items():
            release_models()
            runs[name] = self._results(name, runner(), rows)
        student.scores = scores_of(runs, self.job, self.seed)
        if not own:
            student.data["scored_against"] = "the teacher's confident verdicts, since the rows have no labels"
            self.voice.say(f"Scored against {student.data['scored_against']}.")
        return self._publish(student)
