"""Which optimizer a compile uses, and how much it can do within the budget. Bad options are refused before any call."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import dspy

from veridic.errors import UsageError
from veridic.jobs import Job
from veridic.programs.calibration import calibration_of
from veridic.train.calibrating import FEWEST_OF_A_VERDICT
from veridic.train.compile.demos import labelled_pool
from veridic.train.compile.optimizers import OPTIMIZERS
from veridic.train.compile.rows import FEWEST_ROWS, Labelled, by_verdict, in_turn, set_aside
from veridic.train.compile.search import PROBES, Sizes

METRICS = ("accuracy", "faithfulness", "hallucination")
ASIDE_SHARE, FEWEST_ASIDE, MOST_ASIDE = 0.3, 6, 150
MOST_TO_LEARN_FROM = 500
TRACES_A_ROW = 5  # For each validation row, better-together may collect this many traces to train on.
_ASIDE_SHARE_OF_BUDGET, _BIAS_SHARE_OF_BUDGET = 0.4, 0.2
_FULL = Sizes(tries=8, validation=48, candidates=8)  # The tries are for each demo.


@dataclass(frozen=True)
class CompileOptions:
    """The user's choices. None stands for the default."""

    optimizer: str | None = None
    metric: str = "accuracy"
    demos: int | None = None
    budget: int | None = None
    seed: int = 0
    has_teacher: bool = False  # Whether another chat model writes the demos and instructions.
    pseudo_label: bool = False  # Whether the reader labels the rows that have no gold.


@dataclass(frozen=True)
class Plan:
    optimizer: str
    metric: str
    demos: int
    seed: int
    rows: list[Labelled]
    aside: list[Labelled]
    sizes: Sizes
    search_calls: int  # The most that the optimizer may make.
    scoring_calls: int  # The most that the rows aside take, before and after.
    capped: bool  # False where the calls of a row depend on its length, and no budget was set.
    calibrates: bool  # Whether candidates can be calibrated, if the model gives scores.
    debiases: bool  # Whether there are calls to spare for measuring the model's bias towards one label.

    @property
    def calls(self) -> int:
        return self.search_calls + self.scoring_calls

    @property
    def uses_teacher(self) -> bool:
        """Whether any demo or instruction is written by a model."""
        return bool(self.sizes.tries or OPTIMIZERS[self.optimizer].cost(self.sizes, 1)[1])


def plan_compile(
    job: Job,
    method_name: str,
    rows: list[Labelled],
    options: CompileOptions,
    *,
    probe: bool,
    learned: Collection[str] = (),
) -> Plan:
    """`probe` says that the model's window is unknown, and will be found by trying.

    `learned` are the rows of a program that this compile goes on from.
    """
    method = job.method(method_name)
    program = method.build()
    gold_suffices = all(labelled_pool(program, rows, job.decision, whole=True).values())
    name = options.optimizer or default_optimizer(len(rows), method.calls, gold_suffices, options.has_teacher)
    if name not in OPTIMIZERS:
        raise UsageError(f"Unknown optimizer {name!r}. Choose from: {', '.join(OPTIMIZERS)}.")
    if options.metric not in METRICS:
        raise UsageError(f"Unknown metric {options.metric!r}. Choose from: {', '.join(METRICS)}.")
    optimizer, verdicts = OPTIMIZERS[name], len(by_verdict(rows))
    demos = optimizer.demos if options.demos is None else options.demos
    if optimizer.calibrates:
        _check_calibration(job, method_name, program, rows, demos)
    if 0 < demos < verdicts or (not demos and optimizer.needs_demos):
        raise UsageError(f"--demos {demos} cannot show all {verdicts} verdicts of these rows. Give {verdicts} or more.")
    needs_labelled_demos = optimizer.needs_demos and not optimizer.bootstraps
    if needs_labelled_demos and not any(labelled_pool(program, rows, job.decision, whole=False).values()):
        raise UsageError(f"These rows' labels make no demo for any stage of {method_name}. Use --optimizer bootstrap.")
    bootstraps = demos > 0 and optimizer.bootstraps and not (gold_suffices and optimizer.prefers_labels)
    calibration = calibration_of(program)
    anchors = len(calibration.anchors) if calibration else 0  # The calls that measure one prompt's label bias.

    def sizes_at(scale: float, to_learn_from: int) -> Sizes:
        validation = min(max(4, round(scale * _FULL.validation)), to_learn_from // 2 - 1)
        if optimizer.calibrates:
            validation = max(round(scale * to_learn_from), min(to_learn_from, FEWEST_ROWS))
        tries = max(verdicts, min(round(scale * _FULL.tries * demos), 3 * to_learn_from))
        validates = optimizer.validates or (calibration is not None and validation >= FEWEST_ROWS)
        return Sizes(tries * bootstraps, validation * validates, max(2, round(scale**0.5 * _FULL.candidates)))

    def calls_for(sizes: Sizes) -> int:
        runs, reflections = optimizer.cost(sizes, len(program.predictors()))
        runs += sizes.tries + PROBES * (probe and demos > 0)
        if optimizer.trains:
            runs = 2 * runs + (0 if gold_suffices else TRACES_A_ROW * sizes.validation)
        return runs * method.calls + reflections + anchors * optimizer.prompts(sizes)

    budget, row_calls = options.budget or math.inf, 2 * method.calls
    if anchors * (2 + optimizer.prompts(sizes_at(0, len(rows)))) > _BIAS_SHARE_OF_BUDGET * budget:
        anchors = 0
    bias_calls = 2 * anchors  # For the prompt before compiling, and the one after.
    least = bias_calls + calls_for(sizes_at(0, len(rows) - FEWEST_ASIDE))
    if least + FEWEST_ASIDE * row_calls > budget:
        needed = least + FEWEST_ASIDE * row_calls
        raise UsageError(
            f"A budget of {budget:,} is too small: {name} on {method_name} needs {needed:,} calls or more."
        )
    for_scoring = min(budget - least, budget * (_ASIDE_SHARE_OF_BUDGET if bootstraps or optimizer.validates else 1))
    count = max(FEWEST_ASIDE, int(min(ASIDE_SHARE * len(rows), MOST_ASIDE, for_scoring / row_calls)))
    rest, aside = set_aside(rows, count, options.seed, learned)
    if (count := len(aside)) < FEWEST_ASIDE:
        raise UsageError(
            f"The program learned from all but {count} of these rows. Give {FEWEST_ASIDE} or more new ones."
        )
    rest = _in_real_shares(rest) if optimizer.calibrates else in_turn(rest)[:MOST_TO_LEARN_FROM]
    shrinking = (sizes_at(step / 50, len(rest)) for step in range(50, -1, -1))
    sizes = next(each for each in shrinking if calls_for(each) + count * row_calls + bias_calls <= budget)
    calls, capped = (calls_for(sizes), count * row_calls + bias_calls), bool(options.budget) or not method.reader
    calibrates = calibration is not None and verdicts == len(job.verdicts) and sizes.validation >= FEWEST_ROWS
    return Plan(
        name, options.metric, demos, options.seed, rest, aside, sizes, *calls, capped, calibrates, bool(anchors)
    )


def _check_calibration(job: Job, method: str, program: dspy.Module, rows: list[Labelled], demos: int) -> None:
    if calibration_of(program) is None:
        raise UsageError(f"The {job.name} method {method} gives no scores to calibrate. Choose another --optimizer.")
    if demos:
        raise UsageError("calibrate changes no prompt. Drop --demos.")
    groups, needed = by_verdict(rows), FEWEST_OF_A_VERDICT + 2  # Of which two may be kept aside.
    for verdict in job.verdicts:
        if (count := len(groups.get(verdict, ()))) < needed:
            raise UsageError(f"calibrate needs {needed} rows of each verdict, and {verdict} has {count}. Give more.")


def _in_real_shares(rows: list[Labelled]) -> list[Labelled]:
    """A confidence must follow the verdicts' real shares. Only the few rows that each one needs are put first."""
    first = {id(row) for group in by_verdict(rows).values() for row in group[:FEWEST_OF_A_VERDICT]}
    return sorted(rows, key=lambda row: id(row) not in first)


def default_optimizer(rows: int, calls_a_row: int, gold_suffices: bool, has_teacher: bool = False) -> str:
    """A search needs rows to tell its candidates apart, and runs each of them many times."""
    if rows < 40 or calls_a_row > 5:
        return "labeled" if gold_suffices and not has_teacher else "bootstrap"
    # Where the labels make the demos, the only work left for a teacher is the instructions.
    return "mipro" if rows >= 200 or (gold_suffices and has_teacher) else "random-search"
