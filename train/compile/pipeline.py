"""A compile: score the rows kept aside, optimize on the others, score again, and make the artifact."""

import itertools
import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO
from pathlib import Path

import dspy

from veridic.batch.journal import Progress
from veridic.batch.runner import Runner
from veridic.compiled import artifact
from veridic.compiled.stages import apply, fit_of, stages_of
from veridic.errors import UsageError
from veridic.eval.comparison import Scored, compare
from veridic.eval.layout import label
from veridic.metrics.feedback import Accuracy
from veridic.models.engine import Engine
from veridic.models.lm import open_engine
from veridic.models.prompts.adapter import CompactAdapter
from veridic.programs.calibration import calibration_of
from veridic.programs.calls import in_thread
from veridic.settings import Settings
from veridic.train.compile.budget import Budget, BudgetedModel, CallFailures
from veridic.train.compile.demos import DemoSelector, is_shown
from veridic.train.compile.findings import failure_warnings, warnings_for
from veridic.train.compile.objective import Objective
from veridic.train.compile.optimizers import OPTIMIZERS, calibrate
from veridic.train.compile.plan import Plan
from veridic.train.compile.ranking import Ranking
from veridic.train.compile.search import Search, validation_rows
from veridic.train.distill.comparing import kept_metrics

# By whether decoding is constrained: such a reply is ended at the limit, while on a server one that reaches it is lost.
_REFLECTION_TOKENS = {True: 320, False: 2048}
_SLACK_TOKENS = 512  # For instructions, and for what earlier stages add to a prompt.
_FEWEST_TO_CALIBRATE = 4  # Rows of each verdict.
_NOT_KEPT = "No gain: with what {} found, {} is {:.2f}, against {:.2f} without it. The file holds the method as it was."


@dataclass(frozen=True)
class Compiled:
    artifact: artifact.Artifact
    after: Scored
    is_better: bool  # Whether there is a reason to use it in place of what the compile started with.
    adapter: str | Path | None


def compile_program(
    runner: Runner, plan: Plan, teacher: Settings | None, progress: Progress, student: Path | None = None
) -> Compiled:
    """`student` is the folder for an optimizer that trains."""
    calls = itertools.count(1)

    def tick() -> None:
        done = next(calls)
        progress(done, plan.calls if plan.capped else max(plan.calls, done + 1))  # An estimate can be too low.

    progress(0, plan.calls)
    scoring, searching = (
        Budget(allowed if plan.capped else sys.maxsize, tick) for allowed in (plan.scoring_calls, plan.search_calls)
    )
    teaching = open_engine(teacher) if teacher and plan.uses_teacher else None
    objective = Objective(plan.metric, runner.job, runner.settings)
    calibration = calibration_of(runner.program)
    if skips_debiasing := bool(calibration and calibration.anchors and not plan.debiases):
        runner = runner.using(runner.program.deepcopy(), runner.lm)
        runner.program.calibration.anchors = ()
    before = _scored("before", runner, runner.program, plan, scoring, objective)
    unanswered = [result.error for result in before.results if result.error and result.error.reply is None]
    if len(unanswered) == len(before.results):
        raise UsageError(f"No row got a reply, so there is nothing to compile. {unanswered[0].message}")
    optimizer = OPTIMIZERS[plan.optimizer]
    if not any(result.scores for result in before.results):
        if optimizer.calibrates:
            fix = "Use a method that votes."
            raise UsageError(f"calibrate needs scores, and this server gives no log-probabilities. {fix}")
        sizes = replace(plan.sizes, validation=plan.sizes.validation * optimizer.validates)
        plan = replace(plan, sizes=sizes, calibrates=False)
    if teaching:
        teaching.fetch()
    faults, notes, given = CallFailures(), list[str](), runner
    if teacher and not teaching:
        notes.append(f"The teacher was not used: here {plan.optimizer} needs only your labels.")
    if skips_debiasing and any(result.scores for result in before.results):
        notes.append("The budget had no room to take out the model's lean, as a run does. That may flatter the gain.")
    if pseudo_labelled := sum(row.is_pseudo_labelled for row in plan.aside):
        notes.append(
            f"{pseudo_labelled} of the {len(plan.aside)} rows kept aside are scored against grounded's own verdicts."
        )
    if run := optimizer.run:
        search, lm = _search(runner, plan, teaching, searching, faults, objective.metric)
        together = None
        if student:
            from veridic.train.compile.better_together import BetterTogether

            run = together = BetterTogether(runner, run, student)
        with _quiet():  # In a thread, since DSPy holds Ctrl-C back until its calls have ended.
            optimized = in_thread(_optimized, run, search, lm).result()
        notes += search.notes
        if together and together.uses_student:
            runner = Runner(runner.job, runner.settings.model_copy(update={"adapter": student, "program": None}))
    else:
        rows = [row for row in plan.rows if not is_shown(row, runner.program, runner.job.decision)]
        rows = rows[: plan.sizes.validation]
        optimized = calibrate(_budgeted(runner, runner.program, searching, faults), rows, plan.seed)
    searching.check()

    # What is scored is what is stored, not the optimizer's own object.
    stages, fit, program = stages_of(optimized), fit_of(optimized), runner.program.deepcopy()
    apply(stages, fit, program, "The optimizer's result")
    after = _scored("after", runner, program, plan, scoring, objective)
    gain = compare([after, before], plan.seed)[0].difference
    failures = list(failure_warnings(before, after, faults, "teacher" if teaching else "model"))
    is_asked_for = optimizer.calibrates and not runner.settings.calibrated  # A first calibration, for its confidence.
    if gain and gain.value < 0 and not is_asked_for:
        scores = (each.summary.metrics[each.summary.headline].value for each in (after, before))
        notes.append(_NOT_KEPT.format(plan.optimizer, label(after.summary.headline), *scores))
        runner, after, findings, gain = given, replace(before, system=after.system), [], None
        stages, fit = stages_of(runner.program), fit_of(runner.program)
    else:
        findings = list(warnings_for(runner.job, plan, program, after, gain, searching.refused))
    earlier = given.artifact.training_rows if given.artifact else []
    is_new = (stages, fit, runner.model) != (stages_of(given.program), fit_of(given.program), given.model)
    adds_confidence = optimizer.calibrates and fit_of(given.program) is None
    is_better = is_new and (gain is None or gain.value > 0 or adds_confidence)
    made = artifact.Artifact(
        job=runner.job.name,
        method=runner.settings.method or runner.job.default,
        model=runner.model,
        settings=artifact.ProgramSettings.of(runner.settings),
        optimizer=artifact.Optimizer(
            name=plan.optimizer,
            metric=plan.metric,
            seed=plan.seed,
            calls=scoring.spent + searching.spent,
            teacher=teaching.name if teaching else None,
        ),
        scores=artifact.Scores(
            metric=after.summary.headline, before=kept_metrics(before), after=kept_metrics(after), gain=gain
        ),
        warnings=[*runner.warnings, *failures, *findings, *notes],
        stages=stages,
        calibration=fit,
        training_rows=sorted({*earlier, *(row.hash for row in plan.rows)}),
    )
    if (spent := scoring.spent + searching.spent) != plan.calls or not plan.capped:
        progress(spent, spent)
    return Compiled(made, after, is_better, runner.settings.adapter)


def _budgeted(runner: Runner, program: dspy.Module, budget: Budget, faults: CallFailures | None = None) -> Runner:
    if isinstance(runner.engine, Engine):
        return runner.using(program, BudgetedModel(runner.engine, budget, faults, **runner.sampling))
    program = program.deepcopy()
    program.reader = runner.engine.through(budget.spend)
    return runner.using(program, None)


def _scored(
    name: str, runner: Runner, program: dspy.Module, plan: Plan, budget: Budget, objective: Objective
) -> Scored:
    results = _budgeted(runner, program, budget).in_order(row.item for row in plan.aside)
    return Scored("rows kept aside", name, objective.summary(results, plan.seed), results)


def _search(
    runner: Runner,
    plan: Plan,
    teacher: Engine | None,
    budget: Budget,
    faults: CallFailures,
    metric: Accuracy,
) -> tuple[Search, BudgetedModel]:
    """The search, and the student's LM to run it with."""
    assert isinstance(runner.engine, Engine)  # The reader is only ever calibrated.
    decision, student, writer = runner.job.decision, runner.engine, teacher or runner.engine
    room = sys.maxsize
    if student.window is not None:  # At most half of it, for rows longer than any of these.
        longest = max(student.count(row.inputs.model_dump_json()) for row in [*plan.rows, *plan.aside])
        room = min(student.window // 2, student.window - longest - runner.sampling["max_tokens"] - _SLACK_TOKENS)
    program, threads = runner.program.deepcopy(), max(1, runner.engine.concurrency // runner.method.width)
    if calibration := calibration_of(program):
        calibration.reset()  # It was fitted under other prompts.
    unseen = [row for row in plan.rows if not is_shown(row, program, decision)]
    validation, counts = validation_rows(unseen, plan.sizes.validation), Counter(row.verdict for row in plan.rows)
    rarest = min(sum(row.verdict == verdict for row in validation) for verdict in runner.job.verdicts)
    calibrates = plan.calibrates and rarest >= _FEWEST_TO_CALIBRATE
    search = Search(
        program=program,
        ranking=Ranking(validation, metric, decision, counts, calibrates, plan.seed, threads),
        rows=plan.rows,
        decision=decision,
        metric=metric,
        teacher=teacher and BudgetedModel(teacher, budget, faults, **runner.sampling),
        reflector=BudgetedModel(writer, budget, faults, max_tokens=_REFLECTION_TOKENS[writer.bounded]),
        selector=DemoSelector(plan.demos, room, student.count, decision),
        probe=student.window is None,
        sizes=plan.sizes,
        seed=plan.seed,
        threads=threads,
    )
    return search, BudgetedModel(student, budget, None if teacher else faults, **runner.sampling)


def _optimized(run: Callable[[Search], dspy.Module], search: Search, student: BudgetedModel) -> dspy.Module:
    with dspy.context(lm=student, adapter=CompactAdapter(), max_errors=sys.maxsize, trace=[], disable_history=True):
        return run(search)


@contextmanager
def _quiet() -> Iterator[None]:
    """Without the optimizers' own prints, bars and logs, which no option turns off."""
    log = logging.getLogger("dspy")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            yield
    finally:
        log.setLevel(level)
