"""A compile: score the rows kept aside, optimize on the others, score again, and make the artifact."""

import itertools
import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from io import StringIO

import dspy

from veridic.batch.journal import Progress
from veridic.batch.runner import Runner
from veridic.compiled import artifact
from veridic.compiled.stages import apply, fit_of, stages_of
from veridic.errors import UsageError
from veridic.eval.comparison import Scored, compare
from veridic.eval.entailment import EntailmentJudge
from veridic.eval.layout import label
from veridic.eval.summary import summarise
from veridic.metrics.feedback import Accuracy, Faithfulness
from veridic.models.adapter import CompactAdapter
from veridic.models.engine import Engine
from veridic.models.lm import open_engine
from veridic.programs.calls import in_thread
from veridic.settings import Settings
from veridic.train.allowance import Allowance, Faults, Metered
from veridic.train.calibrating import calibrate
from veridic.train.demos import Chooser
from veridic.train.findings import failure_warnings, kept_metrics, warnings_for
from veridic.train.optimizers import OPTIMIZERS
from veridic.train.plan import Plan
from veridic.train.search import Search

# A model that is held to its form is ended at the bound. On a server, a reply that reaches the limit is lost.
_REFLECTION_TOKENS = {True: 320, False: 2048}
_SLACK_TOKENS = 512  # For instructions, and for what earlier stages add to a prompt.
_NOT_KEPT = "No gain: what {} found has a {} of {:.2f}, against {:.2f} without it. The file holds the method as it was."


@dataclass(frozen=True)
class Compiled:
    artifact: artifact.Artifact
    after: Scored


def compile_program(runner: Runner, plan: Plan, teacher: Settings | None, progress: Progress) -> Compiled:
    calls = itertools.count(1)
    progress(0, plan.calls)
    scoring, searching = (
        Allowance(allowed if plan.capped else sys.maxsize, lambda: progress(next(calls), plan.calls))
        for allowed in (plan.scoring_calls, plan.search_calls)
    )
    teaching = open_engine(teacher) if teacher and plan.uses_teacher else None
    judge = EntailmentJudge(device=runner.settings.device) if plan.metric == "faithfulness" else None
    before = _scored("before", runner, runner.program, plan, scoring, judge)
    unanswered = [result.error for result in before.results if result.error and result.error.reply is None]
    if len(unanswered) == len(before.results):
        raise UsageError(f"No row got a reply, so there is nothing to compile. {unanswered[0].message}")
    if OPTIMIZERS[plan.optimizer].calibrates and not any(result.scores for result in before.results):
        raise UsageError("calibrate needs scores, and this server gives no log-probabilities. Use a method that votes.")
    if teaching:
        teaching.fetch()
    faults, notes = Faults(), list[str]()
    if teacher and not teaching:
        notes.append(f"The teacher was not used: here {plan.optimizer} needs only your labels.")
    if run := OPTIMIZERS[plan.optimizer].run:
        search, student = _search(runner, plan, teaching, searching, faults, judge)
        with _quiet():  # In a thread, since DSPy holds Ctrl-C back until its calls have ended.
            optimized = in_thread(_optimized, run, search, student).result()
        notes += search.notes
    else:
        rows = plan.rows[: plan.sizes.validation]
        optimized = calibrate(_metered(runner, runner.program, searching, faults), rows, plan.seed)
    searching.check()

    # What is scored is what is stored, not the optimizer's own object.
    stages, fit, program = stages_of(optimized), fit_of(optimized), runner.program.deepcopy()
    apply(stages, fit, program, "The optimizer's result")
    after = _scored("after", runner, program, plan, scoring, judge)
    gain = compare([after, before], plan.seed)[0].difference
    failures = list(failure_warnings(before, after, faults, "teacher" if teaching else "model"))
    if run and gain and gain.value < 0:  # A calibration stays, since it also brings the confidence.
        scores = (each.summary.metrics[each.summary.headline].value for each in (after, before))
        notes.append(_NOT_KEPT.format(plan.optimizer, label(after.summary.headline), *scores))
        stages, fit, after = stages_of(runner.program), fit_of(runner.program), replace(before, system=after.system)
        findings, gain = [], None
    else:
        findings = list(warnings_for(runner.job, plan, program, after, gain, searching.refused))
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
        training_rows=sorted(row.hash for row in plan.rows),
    )
    if made.optimizer.calls != plan.calls:
        progress(made.optimizer.calls, made.optimizer.calls)
    return Compiled(made, after)


def _metered(runner: Runner, program: dspy.Module, allowance: Allowance, faults: Faults | None = None) -> Runner:
    if isinstance(runner.engine, Engine):
        return runner.using(program, Metered(runner.engine, allowance, faults, **runner.sampling))
    program = program.deepcopy()
    program.reader = runner.engine.through(allowance.spend)
    return runner.using(program, None)


def _scored(
    name: str, runner: Runner, program: dspy.Module, plan: Plan, allowance: Allowance, judge: EntailmentJudge | None
) -> Scored:
    results = _metered(runner, program, allowance).in_order(row.item for row in plan.aside)
    summary = summarise(results, job=runner.job.name, metric=runner.job.metric, judge=judge, seed=plan.seed)
    return Scored("rows kept aside", name, summary, results)


def _search(
    runner: Runner,
    plan: Plan,
    teacher: Engine | None,
    allowance: Allowance,
    faults: Faults,
    judge: EntailmentJudge | None,
) -> tuple[Search, Metered]:
    """With the student's LM."""
    assert isinstance(runner.engine, Engine)  # The reader is only ever calibrated.
    decision, student, writer = runner.job.decision, runner.engine, teacher or runner.engine
    roles = decision.field, decision.evidence, decision.abstentions
    room = sys.maxsize
    if student.window is not None:  # At most half of it, for rows longer than any of these.
        longest = max(student.count(row.inputs.model_dump_json()) for row in [*plan.rows, *plan.aside])
        room = min(student.window // 2, student.window - longest - runner.sampling["max_tokens"] - _SLACK_TOKENS)
    search = Search(
        program=runner.program,
        rows=plan.rows,
        decision=decision,
        metric=Accuracy(*roles) if judge is None else Faithfulness(*roles, judge=judge),
        teacher=teacher and Metered(teacher, allowance, faults, **runner.sampling),
        reflector=Metered(writer, allowance, faults, max_tokens=_REFLECTION_TOKENS[writer.bounded]),
        chooser=Chooser(plan.demos, room, student.count, decision),
        probe=student.window is None,
        sizes=plan.sizes,
        seed=plan.seed,
        threads=max(1, runner.engine.concurrency // runner.method.width),
    )
    return search, Metered(student, allowance, None if teacher else faults, **runner.sampling)


def _optimized(run: Callable[[Search], dspy.Module], search: Search, student: Metered) -> dspy.Module:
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
