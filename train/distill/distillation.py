"""What the stages of one distillation share."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from veridic.batch.reporter import Reporter
from veridic.batch.runner import Runner
from veridic.compiled.student import student_in
from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.files import OR_FORCE
from veridic.jobs import job_named
from veridic.settings import Settings
from veridic.train.distill.checks import student_of, teacher_of
from veridic.train.distill.reader_students import ReaderStudent
from veridic.train.distill.recipe import Recipe
from veridic.train.distill.sources import source_rows, split_level, split_rows
from veridic.train.distill.workspace import Workspace
from veridic.types import Result


class Distillation:
    def __init__(self, recipe: Recipe, reporter: Reporter) -> None:
        self.reporter, self.job = reporter, job_named(recipe.job)
        self.work, self.seed = Workspace(recipe.output, recipe.force), recipe.training.seed
        self.student, self.base, self.start = student_of(recipe, self.job)
        self.recipe = replace(recipe, teacher=teacher_of(recipe, self.job, self.student))

    @cached_property
    def parts(self) -> tuple[str, list[list[Row]]]:
        """The level of the split, and its three parts: the rows to learn from, to compare on and to calibrate on."""
        rows, sets = source_rows(self.recipe, self.job), 1 + isinstance(self.student, ReaderStudent)
        apart = split_level(rows, self.job)
        return apart, [*split_rows(rows, self.job, apart, self.recipe.aside, sets, self.learned_before()), []][:3]

    def may_replace(self, differing: str) -> None:
        """Raises if the folder holds a finished student, which these options did not make."""
        if not self.recipe.force and self.work.noted("train"):
            raise UsageError(f"{self.recipe.output} holds a finished student of {differing}. {OR_FORCE}")

    def learned_before(self) -> set[str]:
        earlier = self.start and student_in(self.start.folder)
        return set(earlier.training_rows if earlier else ())

    def teacher(self) -> Runner:
        """Made anew for each use, since a runner keeps its model in memory."""
        assert isinstance(self.recipe.teacher, Settings)
        return Runner(self.job, self.recipe.teacher)

    def results(self, title: str, runner: Runner, rows: Sequence[Row]) -> list[Result]:
        with self.reporter.bar(title) as progress:
            results = self.work.results(runner, rows, progress)
        self.reporter.troubles(results)
        return results

    def credit(self) -> str:
        source = self.recipe.source
        known = None if Path(source).is_file() else BENCHMARKS.get(source)
        return self.recipe.credit or (f"{known.summary} ({known.source})" if known else Path(source).name)
