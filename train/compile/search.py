"""What every optimizer is given, and the pool of demos that they draw from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import dspy

from veridic.compiled.stages import plain_demo
from veridic.metrics.feedback import Accuracy
from veridic.models.faults import ROW_FAULTS, as_row_error
from veridic.programs.calibration import uncalibrated
from veridic.programs.calls import fan_out
from veridic.programs.decision import Decision
from veridic.train.compile.demos import Demo, DemoSelector, Pool, gold_decision, labelled_pool, merged
from veridic.train.compile.ranking import Ranking
from veridic.train.compile.rows import Labelled, by_verdict, in_turn
from veridic.train.hinting import Hinting, mentions_hint

PROBES = 5


@dataclass(frozen=True)
class Sizes:
    """How much an optimizer does. A budget shrinks these."""

    tries: int  # Rows that the teacher may run to find demos.
    validation: int  # Rows on which a candidate is scored.
    candidates: int


@dataclass
class Search:
    """The student's LM and our adapter are in DSPy's context."""

    program: dspy.Module
    rows: list[Labelled]
    decision: Decision
    metric: Accuracy
    teacher: dspy.LM | None
    reflector: dspy.LM  # Writes instructions: the teacher's model, or else the student's.
    selector: DemoSelector
    probe: bool  # Whether the window is unknown, and has to be found by trying.
    sizes: Sizes
    seed: int
    threads: int
    ranking: Ranking
    notes: list[str] = field(default_factory=list)  # What the user should know of how it went.

    @property
    def validation(self) -> list[Labelled]:
        return self.ranking.rows

    @cached_property
    def teaching(self) -> list[Labelled]:
        """The rows that are not for validation, with the shorter half first."""
        scored = set(map(id, self.validation))
        rows = [row for row in self.rows if id(row) not in scored]
        middle = sorted(row.length for row in rows)[len(rows) // 2]
        return sorted(rows, key=lambda row: row.length > middle)

    def best_of(self, candidates: Iterable[dspy.Module]) -> dspy.Module:
        """The best of these, of any that were scored before, and of the program as it was given."""
        for program in [*candidates, self.program]:
            self.ranking.rate(program)
        return self.ranking.best().program

    def labelled(self) -> Pool:
        return self._fitted(labelled_pool(self.program, self.teaching, self.decision, whole=False))

    def bootstrapped(self, sets: int = 1) -> Pool:
        """The calls of rows that the teacher gets right, enough for `sets` different sets of demos."""
        groups = by_verdict(self.teaching)
        wanted = sets * math.ceil(self.selector.count / len(groups))
        tries = self.sizes.tries // len(groups)
        found = fan_out(lambda rows: self._bootstrap(rows, wanted, tries), groups.values())
        pool: Pool = {
            name: {verdict: demos[name] for verdict, demos in zip(groups, found, strict=True) if demos.get(name)}
            for name, _ in self.program.named_predictors()
        }
        return self._fitted(merged(pool, labelled_pool(self.program, self.teaching, self.decision, whole=True)))

    def varied(self) -> Pool:
        """A pool to draw many sets from. Where the gold makes whole demos, it takes no call."""
        gold = labelled_pool(self.program, self.teaching, self.decision, whole=True)
        return self._fitted(gold) if all(gold.values()) else self.bootstrapped(sets=2)

    def _bootstrap(self, rows: list[Labelled], wanted: int, tries: int) -> dict[str, list[Demo]]:
        """A rare verdict's few rows get more than one try."""
        found: dict[str, list[Demo]] = {name: [] for name, _ in self.program.named_predictors()}
        for row in rows[:tries]:
            if not wanted:
                break
            stages = self._taught(row, max(1, min(3, tries // len(rows)))).named_predictors()
            for name, stage in stages:
                found[name] += [plain_demo(stage.signature, demo) for demo in stage.demos]
            wanted -= any(stage.demos for _, stage in stages)
        return found

    def _taught(self, row: Labelled, tries: int) -> dspy.Module:
        """The program with the row's calls as its demos, or with none. The teacher sees the gold."""

        def passes(gold: dspy.Example, pred: dspy.Prediction, trace: list[Any]) -> Any:
            is_clean = pred.well_formed is not False and not any(mentions_hint(dict(reply)) for *_, reply in trace)
            return is_clean and bool(trace) and self.metric(gold, pred)

        gold = gold_decision(row, self.decision)
        teacher = uncalibrated(self.program)  # A demo must hold the verdict that the model wrote.
        settings = {"lm": self.teacher, "adapter": gold and Hinting(gold)}
        optimizer = dspy.BootstrapFewShot(
            passes,
            metric_threshold=self.metric.passing,
            teacher_settings={name: value for name, value in settings.items() if value},
            max_bootstrapped_demos=1,
            max_labeled_demos=0,  # DSPy's own would show a placeholder as the reasoning.
            max_rounds=tries,
        )
        return optimizer.compile(self.program, teacher=teacher, trainset=[row.example])

    def _fitted(self, pool: Pool) -> Pool:
        """Where the model's window is unknown, halve the demos' room until the longest row fits after them.

        A row that does not fit even without demos is left out of the pool.
        """
        rows = sorted(self.rows, key=lambda row: row.length)
        left, fits_alone = PROBES * bool(self.probe and self.selector.count), False
        while left > 0:
            program, left = self.selector.largest(self.program, pool), left - 1
            if not _overflows(program, rows[-1]):
                break
            if not fits_alone and left:
                fits_alone, left = not _overflows(self.program, rows[-1]), left - 1
                if not fits_alone:
                    _leave_out(pool, rows.pop(), self.decision)
                    continue
            taken = max(
                sum(self.selector.cost(each.signature, demo) for demo in each.demos) for each in program.predictors()
            )
            self.selector = replace(self.selector, room=taken // 2)
        return pool


def validation_rows(rows: list[Labelled], count: int) -> list[Labelled]:
    """Balanced, so that a constant verdict cannot win. The first half of each verdict's rows is left for demos."""
    return in_turn([row for group in by_verdict(rows).values() for row in group[(len(group) + 1) // 2 :]])[:count]


def _overflows(program: dspy.Module, row: Labelled) -> bool:
    try:
        uncalibrated(program)(**row.example.inputs())
    except ROW_FAULTS as error:
        return as_row_error(error).kind == "overflow"
    return False


def _leave_out(pool: Pool, row: Labelled, decision: Decision) -> None:
    shown = decision.shown(row.inputs).items()
    for demos in (demos for verdicts in pool.values() for demos in verdicts.values()):
        demos[:] = [demo for demo in demos if not shown <= demo.items()]
