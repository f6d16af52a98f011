"""The five stages of a distillation. Each reads what the one before it wrote, and goes on from where it stopped."""

from collections.abc import Sequence

from veridic.batch.reporter import Reporter
from veridic.compiled.student import Student, student_in
from veridic.errors import UsageError
from veridic.settings import Settings
from veridic.train.distill import data_stages, grpo, model_stages
from veridic.train.distill.checks import check_teaching, noise_maker
from veridic.train.distill.distillation import Distillation
from veridic.train.distill.memory import needs_checkpointing, release_models
from veridic.train.distill.recipe import GOLD, Recipe

STAGES = {
    "noise": data_stages.noise,
    "traces": data_stages.traces,
    "filter": data_stages.examples,
    "train": model_stages.train,
    "compare": model_stages.compare,
}


def distill(recipe: Recipe, reporter: Reporter, stages: Sequence[str] | None = None) -> Student | None:
    """Run these stages, or all. The student's manifest comes back if one of them trained or scored it."""
    run, stages = Distillation(recipe, reporter), stages or list(STAGES)
    if unknown := [stage for stage in stages if stage not in STAGES]:
        raise UsageError(f"Unknown stage {unknown[0]!r}. Choose from: {', '.join(STAGES)}.")
    _check(run, stages)
    with run.work.locked():
        earlier = None if run.recipe.force else student_in(run.recipe.output)
        if earlier and (earlier.job, earlier.method) != (run.job.name, run.student.method):
            run.may_replace(f"{earlier.job} with {earlier.method}")
        for stage in (stage for stage in STAGES if stage in stages):
            STAGES[stage](run)
            release_models()
    return student_in(recipe.output) if {"train", "compare"} & set(stages) else None


def _check(run: Distillation, stages: Sequence[str]) -> None:
    teacher, longest = run.recipe.teacher, run.recipe.training.max_length
    if "noise" in stages:
        noise_maker(run.recipe, run.job)
        run.parts  # noqa: B018 - reading the rows checks them
    if "traces" in stages:
        taught = run.teacher().name if isinstance(teacher, Settings) else None if teacher else GOLD
        check_teaching(run.recipe, run.job, run.student, taught)
    if "train" in stages:
        needs_checkpointing(run.student, longest, longest)
        grpo.check(run.recipe.training, run.student)
        run.student.files.with_weights()
