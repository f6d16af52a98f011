"""The stages that make the student and score it: train and compare."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean

from pydantic import ValidationError

from veridic.batch.runner import Runner
from veridic.compiled.artifact import Model, ProgramSettings
from veridic.compiled.loading import model_of
from veridic.compiled.stages import stages_of
from veridic.compiled.student import MANIFEST, Student, student_in
from veridic.digests import digest
from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Row
from veridic.eval.runs import hardware
from veridic.files import write_whole
from veridic.programs.calibration import Fit, Signals, calibration_of
from veridic.settings import Settings
from veridic.train.calibrating import fit_to
from veridic.train.distill import grpo, training
from veridic.train.distill.card import card
from veridic.train.distill.comparing import labelled_by, scores_of
from veridic.train.distill.distillation import Distillation
from veridic.train.distill.memory import needs_checkpointing, release_models
from veridic.train.distill.reader_students import ReaderStudent
from veridic.train.distill.sources import hashes_of
from veridic.train.distill.students import ChatStudent
from veridic.train.distill.teachers import Call


def train(run: Distillation) -> None:
    examples, settings, files = _examples(run), run.recipe.training, run.student.files
    start = run.start and run.start.revision
    supervised = asdict(replace(settings, grpo_steps=0))
    key = digest([[each.model_dump() for each in examples], supervised, files.name, files.revision, start])[:16]
    done = {"key": key, "grpo_steps": settings.grpo_steps}
    checkpoint = run.work.folder / f"checkpoint-{key}.safetensors"  # GRPO comes later, so it is not in the key.
    if run.work.noted("train") == done and (manifest := student_in(run.recipe.output)):
        run.reporter.say("The student is trained already.")
        manifest.settings, manifest.data["source"] = ProgramSettings.of(run.base), run.credit()
        return _publish(run, manifest)
    if student_in(run.recipe.output):
        run.may_replace("other examples or settings")
    manifest = _manifest(run, examples, _trained(run, examples, checkpoint))
    _publish(run, manifest)
    if isinstance(run.student, ReaderStudent):
        _publish(run, manifest.model_copy(update={"calibration": _calibration(run)}))
    run.work.note("train", **done)
    return checkpoint.unlink()


def compare(run: Distillation) -> None:
    if not (manifest := student_in(run.recipe.output)):
        raise UsageError(f"{run.recipe.output} holds no student yet. Run --stage train first, or all stages.")
    rows, own = _labelled(run, "aside")
    if not rows:
        return run.reporter.say("No labelled rows were kept aside, so nothing is compared.")
    systems = {"base": lambda: Runner(run.job, run.base), "student": lambda: _student(run)}
    systems |= {"teacher": run.teacher} if own and isinstance(run.recipe.teacher, Settings) else {}
    runs = {}
    for name, runner in systems.items():
        release_models()
        runs[name] = run.results(name, runner(), rows)
    manifest.scores = scores_of(runs, run.job, run.seed)
    if not own:
        manifest.data["scored_against"] = "the teacher's confident verdicts, since the rows have no labels"
        run.reporter.say(f"Scored against {manifest.data['scored_against']}.")
    return _publish(run, manifest)


def _examples(run: Distillation) -> list[Call]:
    fix = "Run --stage filter with these options first."
    try:
        examples = [Call.model_validate(line) for line in run.work.read("examples")]
    except ValidationError:
        raise UsageError(f"{run.work.path('examples')} is damaged. {fix}") from None
    if run.work.noted("filter").get("method") != run.student.method or not (
        examples and all(run.student.fits(call, run.recipe.training.max_length) for call in examples)
    ):
        raise UsageError(f"The examples do not suit this method, student and --max-length. {fix}")
    return examples


def _trained(run: Distillation, examples: list[Call], checkpoint: Path) -> dict[str, float]:
    settings, examples = run.recipe.training, run.student.with_records(examples, run.seed)
    longest = max(map(run.student.length, examples), key=sum)
    checkpointing = needs_checkpointing(run.student, *longest, settings.layers)
    model = training.adapted(run.student, run.start, settings, checkpointing)
    with run.reporter.bar("training") as progress:
        losses = training.train(model, run.student, examples, settings, checkpoint, progress)
    tenth, rank = max(1, len(losses) // 10), model.peft_config["default"].r
    facts = {"rank": rank, "first_loss": fmean(losses[:tenth]), "last_loss": fmean(losses[-tenth:])}
    if settings.grpo_steps and isinstance(run.student, ChatStudent):
        with run.reporter.bar("grpo") as progress:
            facts["mean_reward"] = fmean(
                grpo.reinforce(model, run.student, examples, settings, checkpointing, progress)
            )
    run.work.note("train")  # The folder is about to hold another student.
    training.save(model, _model(run).name, run.start, run.recipe.output)
    return {name: round(value, 4) for name, value in facts.items()}


def _model(run: Distillation) -> Model:
    named = Settings.checked(model="hf:" * (not Path(run.student.files.name).is_dir()) + run.student.files.name)
    return model_of(named).model_copy(update={"revision": run.student.files.revision})


def _manifest(run: Distillation, examples: list[Call], facts: dict[str, float]) -> Student:
    kept = run.work.noted("filter")
    return Student(
        job=run.job.name,
        method=run.student.method,
        model=_model(run),
        stages=run.student.adapted_stages({call.name for call in examples}),
        prompts=stages_of(run.student.program) if isinstance(run.student, ChatStudent) else {},
        settings=ProgramSettings.of(run.base),
        data={
            "source": run.credit(),
            "noise": run.work.noted("noise").get("maker"),
            "teacher": run.work.noted("traces").get("teacher"),
            "traces_kept": kept["kept"],
            "traces_dropped": kept["dropped"],
            "examples": len(examples),
            "went_on_from": f"the adapter {run.start.folder.name}" if run.start else None,
        },
        training={**asdict(run.recipe.training), **facts, "device": run.student.device.type, "machine": hardware()},
        training_rows=sorted({*kept["rows"], *run.learned_before()}),
    )


def _publish(run: Distillation, manifest: Student) -> None:
    output = run.recipe.output
    write_whole(output / MANIFEST, [json.dumps(manifest.model_dump(exclude_none=True), indent=1, ensure_ascii=False)])
    write_whole(output / "README.md", card(manifest, output, run.student.auto_class.__name__))


def _student(run: Distillation) -> Runner:
    return Runner(run.job, run.base.model_copy(update={"adapter": run.recipe.output}))


def _labelled(run: Distillation, name: str) -> tuple[list[Row], bool]:
    """The rows of that file which can be scored, and whether their labels are their own."""
    manifest = student_in(run.recipe.output)
    learned = set(manifest.training_rows if manifest else ())  # The rows may have been split again since.
    rows = [row for row in run.work.read(name) if not hashes_of(row, run.job) & learned]
    own = [row for row in rows if row["label"]]
    if own or not rows or not isinstance(run.recipe.teacher, Settings):
        return own, True
    return labelled_by(run.results("teacher", run.teacher(), rows), run.recipe.min_confidence), False


def _calibration(run: Distillation) -> Fit | None:
    """A new one, since training has changed the scores on which the shipped calibration was fitted."""
    (rows, _), runner = _labelled(run, "calibration"), _student(run)
    results = [each for each in run.results("calibration", runner, rows) if each.steps] if rows else []
    read = [(each.input, Signals.model_validate(each.steps[-1].model_dump())) for each in results]
    calibration = calibration_of(runner.program)
    assert calibration is not None
    try:
        return fit_to(calibration, read, run.job.decision, run.seed).fit
    except UsageError:
        fix = f"Raise --aside, or run `veridic compile {run.job.name} NEW_ROWS --adapter {run.recipe.output}`."
        run.reporter.say(f"Warning: Too few rows of some verdict to calibrate, so there is no confidence. {fix}")
        return None
