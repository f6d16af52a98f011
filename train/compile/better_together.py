"""The optimizer `better-together`: DSPy's, over our search for prompts and with `distill` as its step for weights."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import dspy
from dspy.teleprompt import Teleprompter

from veridic.batch.reporter import Reporter
from veridic.batch.rows import Row, items_of
from veridic.batch.runner import Runner
from veridic.compiled.student import student_in
from veridic.errors import UsageError
from veridic.files import OR_FORCE
from veridic.models.embedded.engine import EmbeddedEngine
from veridic.models.lm import ChatModel, open_engine
from veridic.models.weights.lora import Lora
from veridic.programs.calibration import uncalibrated
from veridic.train.compile.budget import BudgetedModel
from veridic.train.compile.demos import labelled_pool
from veridic.train.compile.plan import TRACES_A_ROW
from veridic.train.compile.rows import in_turn
from veridic.train.compile.search import Search
from veridic.train.distill.memory import release_models
from veridic.train.distill.pipeline import distill
from veridic.train.distill.recipe import Recipe, Training
from veridic.train.distill.teachers import calls_in, gold_traces, recording
from veridic.train.distill.workspace import Workspace
from veridic.train.hinting import mentions_hint
from veridic.types import Result


def require_free(folder: Path, start: Lora | None, force: bool) -> None:
    """An unfinished student is resumed. A finished one may belong to another program, so it needs `force`."""
    Workspace(folder, force)
    if start and start.folder == folder.resolve():
        raise UsageError(f"{folder} holds the adapter to go on from. Choose another file for the new program.")
    if not force and student_in(folder):
        raise UsageError(f"{folder} holds a finished student. {OR_FORCE}")


class _Step(Teleprompter):
    """DSPy logs a step's failure, and returns what it has by then. Here that must end the compile."""

    def __init__(self, work: Callable[[dspy.Module], dspy.Module], failures: list[Exception]) -> None:
        self._work, self._failures = work, failures

    def compile(self, student: dspy.Module, **_: Any) -> dspy.Module:
        program, lm = student.deepcopy(), student.get_lm()
        program.set_lm(None)  # Or it would also stand in for a teacher.
        try:
            with dspy.context(lm=lm):
                return self._work(program)
        except Exception as error:
            self._failures.append(error)
            raise


class _Ranked(dspy.BetterTogether):
    search: Search

    def _evaluate_on_valset(self, program: dspy.Module, *_: Any) -> float:
        with dspy.context(lm=program.get_lm()):
            return self.search.ranking.rate(program).score


@dataclass
class BetterTogether:
    """The student is trained into `folder`. `uses_student` says whether the best program then runs on it."""

    runner: Runner
    search_prompts: Callable[[Search], dspy.Module]
    folder: Path
    uses_student: bool = False
    _failures: list[Exception] = field(default_factory=list)

    def __call__(self, search: Search) -> dspy.Module:
        start, lm = search.program.deepcopy(), dspy.settings.lm
        start.set_lm(lm)
        works = {"p": self._prompts, "w": self._weights}
        optimizer = _Ranked(
            search.metric, **{key: _Step(partial(work, search), self._failures) for key, work in works.items()}
        )
        optimizer.search, examples = search, [row.example for row in search.validation]
        best = optimizer.compile(start, trainset=examples, valset=examples, strategy="p -> w -> p", seed=search.seed)
        if self._failures:
            raise self._failures[0]
        self.uses_student = best.get_lm().model != lm.model
        with dspy.context(lm=best.get_lm()):
            return search.ranking.rate(best).program

    def _prompts(self, search: Search, program: dspy.Module) -> dspy.Module:
        best = self.search_prompts(replace(search, program=program)).deepcopy()
        best.set_lm(dspy.settings.lm)
        return best

    def _weights(self, search: Search, program: dspy.Module) -> dspy.Module:
        """The student learns without demos, so it starts from the method's own prompts."""
        lm, settings = dspy.settings.lm, self.runner.settings.model_copy(update={"program": None})
        assert isinstance(lm, BudgetedModel) and isinstance(lm.engine, EmbeddedEngine)
        rows = [
            {**row.item.row.columns, **row.inputs.model_dump(exclude_defaults=True)} for row in in_turn(search.teaching)
        ]
        if all(labelled_pool(program, search.teaching, search.decision, whole=True).values()):
            traces = gold_traces(rows)
        else:
            traces = self._traced(program, rows[: TRACES_A_ROW * search.sizes.validation], search.teacher or lm)
        lm.engine.release()
        work = Workspace(self.folder, force=True)
        with work.locked():
            work.write("given", rows)
            work.write("taught", traces)
        recipe = Recipe(
            self.runner.job.name,
            str(work.path("given")),
            self.folder,
            settings.model_copy(update={"method": self.runner.name, "map": ()}),
            teacher=work.path("taught"),
            noise="none",
            training=Training(seed=search.seed),
            aside=0,
            credit="the rows of a compile",
            force=True,
        )
        distill(recipe, Reporter(), ["noise", "traces", "filter", "train"])
        release_models()
        student = self.runner.method.build(**self.runner.options)
        student.set_lm(lm.on(open_engine(settings, Lora.read(self.folder))))
        return student

    def _traced(self, program: dspy.Module, rows: list[dict[str, Any]], lm: ChatModel) -> list[Result]:
        runner = recording(self.runner.using(uncalibrated(program), lm), rows, hint=True)
        traces = runner.in_order(items_of(map(Row, rows), runner.job.inputs))
        return [trace for trace in traces if not mentions_hint([call.outputs for call in calls_in(trace)])]
