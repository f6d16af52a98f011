"""The stages that make a student's examples: noise, traces and filter."""

import itertools
from collections import Counter
from pathlib import Path

import dspy

from veridic.digests import digest
from veridic.errors import UsageError
from veridic.models.prompts.adapter import CompactAdapter
from veridic.train.distill import teachers
from veridic.train.distill.card import counted
from veridic.train.distill.checks import noise_maker
from veridic.train.distill.distillation import Distillation
from veridic.train.distill.filtering import filtered
from veridic.train.distill.noise import with_noise
from veridic.train.distill.sources import FEWEST_ROWS, SPLIT_LEVELS, split_keys
from veridic.train.distill.students import ChatStudent


def noise(run: Distillation) -> None:
    maker, (apart, parts) = noise_maker(run.recipe, run.job), run.parts
    lm = run.teacher().lm if maker == "teacher" else None
    key, counts = digest([parts, maker, lm and lm.model, run.seed]), dict[str, int]()
    if run.work.noted("noise").get("key") != key:
        run.may_replace("other rows")
        ties = sorted({tie for row in parts[1] + parts[2] for tie in split_keys(row, run.job, apart)})
        if maker != "none":
            done, total = itertools.count(1), sum(map(len, parts))
            with (
                run.reporter.bar("noise") as bar,
                dspy.context(lm=lm, adapter=CompactAdapter(), disable_history=True),
            ):
                parts, counts = with_noise(parts, run.job.inputs, bool(lm), run.seed, lambda: bar(next(done), total))
        run.work.note("noise")
        for name, rows in zip(("rows", "aside", "calibration"), parts, strict=True):
            run.work.write(name, rows)
        sizes = Counter(dict(zip(("to learn from", "kept aside", "to calibrate on"), map(len, parts), strict=True)))
        run.work.note("noise", key=key, maker=maker, rows=+sizes, counts=counts, apart=apart, ties=ties)
    noted = run.work.noted("noise")
    run.reporter.say(f"Rows: {counted(noted['rows'])}.")
    if apart != SPLIT_LEVELS[0] and noted["ties"]:
        run.reporter.say("Warning: Most rows are linked by shared passages, so those kept aside share some too.")
    if noted["counts"]:
        run.reporter.say(f"Noise, by {maker}: {counted(noted['counts'])}.")


def traces(run: Distillation) -> None:
    teacher, rows = run.recipe.teacher, run.work.read("rows")
    if isinstance(teacher, Path):
        traces = teachers.traces_in(teacher, run.job, run.student.method, run.base.encoding)
        name = f"the traces in {teacher.name}"
    elif teacher is None:
        traces, name = teachers.gold_traces(rows), "the rows' labels"
    else:
        runner = run.teacher()
        traces = run.results("traces", teachers.recording(runner, rows, run.recipe.hint), rows)
        name = f"`{runner.name}` on {runner.engine.name}" + ", given the gold as a hint" * run.recipe.hint
        if runner.name != run.student.method and isinstance(run.student, ChatStudent):
            name += f". Code wrote its steps in the form of `{run.student.method}`"
    if name != run.work.noted("traces").get("teacher"):
        run.may_replace("another teacher")
    run.work.write("traces", traces)
    run.work.note("traces", teacher=name, hinted=run.recipe.hint)


def examples(run: Distillation) -> None:
    traces = teachers.traces_in(run.work.require("traces"), run.job, run.student.method, "utf-8")
    noise, hinted = run.work.noted("noise"), run.work.noted("traces").get("hinted", False)
    ties, apart = set(noise.get("ties", ())), noise.get("apart", SPLIT_LEVELS[0])
    found = filtered(
        traces, run.job, run.student, run.recipe, lambda row: bool(split_keys(row, run.job, apart) & ties), hinted
    )
    run.reporter.say(f"Of {len(traces):,} traces, kept: {counted(found.kept)}. Dropped: {counted(found.dropped)}.")
    if len(found.rows) < FEWEST_ROWS // 2:
        raise UsageError("Too few traces are left to train on. Give more rows or a better teacher, or try --hint.")
    for verdict in found.rare:
        run.reporter.say(f"Warning: Few traces or none end in {verdict}, so the student will hardly give it.")
    run.work.write("examples", found.examples)
    run.work.write("chat", ({"messages": run.student.messages(call)} for call in found.examples))
    run.work.note("filter", method=run.student.method, kept=found.kept, dropped=found.dropped, rows=found.rows)
