"""What `veridic compile` and `veridic distill` print."""

import shlex
from collections.abc import Collection, Mapping
from pathlib import Path

from rich.console import Console

from veridic.batch.results import to_json
from veridic.cli.display import say_troubles
from veridic.cli.terminal import say
from veridic.compiled.artifact import Scores
from veridic.compiled.student import Student
from veridic.eval.layout import Column, Grid, Line, figures, label
from veridic.eval.tables import print_tables
from veridic.metrics.intervals import Estimate
from veridic.train.compile.pipeline import Compiled
from veridic.train.compile.plan import Plan
from veridic.train.distill.card import commands, gain_in_words
from veridic.train.distill.comparing import GAIN


def show_plan(plan: Plan, subject: str, dry_run: bool, as_json: bool) -> None:
    outline = f"{plan.optimizer} on {subject}: {len(plan.rows)} rows to learn from, {len(plan.aside)} kept aside."
    bound = "At most" if plan.capped else "About"
    cost = f"{bound} {plan.calls:,} calls: {plan.search_calls:,} to optimize, {plan.scoring_calls:,} to score."
    if not dry_run:
        say(f"{outline} {cost}")
    elif as_json:
        sizes = {"optimizer": plan.optimizer, "rows": len(plan.rows), "aside": len(plan.aside), "calls": plan.calls}
        print(to_json(sizes))
    else:
        print(f"{outline}\n{cost}\nNothing was run.")


def show_compiled(compiled: Compiled, output: Path, row_warnings: Collection[str], as_json: bool) -> None:
    """`row_warnings` are those that every row has, which are shown with the rows' troubles."""
    artifact = compiled.artifact
    assert artifact.scores and artifact.optimizer
    if as_json:
        print(to_json(artifact.model_dump(include={"job", "method", "optimizer", "scores", "warnings"})))
    else:
        _show_gain(artifact.scores)
    say_troubles(compiled.after.results)
    for warning in artifact.warnings:
        if warning not in row_warnings:
            say(f"Warning: {warning}")
    where = {"server": ["--base-url", "URL"], "hosted": ["--model", artifact.model.name]}.get(artifact.model.runs, [])
    adapter = ["--adapter", str(compiled.adapter)] if compiled.adapter else []
    command = shlex.join(["veridic", artifact.job, "--program", str(output), *adapter, *where])
    advice = f" Use it with: {command}" if compiled.is_better else ""
    say(f"Wrote {output}, after {artifact.optimizer.calls:,} calls.{advice}")


def show_student(student: Student, output: Path, as_json: bool) -> None:
    if as_json:
        print(to_json(student.model_dump(exclude={"calibration", "training_rows"})))
    else:
        first, last = (student.training[name] for name in ("first_loss", "last_loss"))
        print(f"Loss: {first} in the first tenth of the steps, {last} in the last.")
        if systems := {name: scores for name, scores in student.scores.items() if name != GAIN}:
            _show_table(systems)
            print("", *gain_in_words(student), sep="\n")
    if any(gain.value <= 0 for gain in student.scores.get(GAIN, {}).values()):
        say(f"Wrote {output}. Warning: On the rows kept aside, the student is no better than its base.")
        return
    here, *served = commands(student, output)
    say(f"Wrote {output}. Use it with: {here}")
    if served:
        say(f"Serve it with: {served[0]}")


def _show_table(systems: Mapping[str, Mapping[str, Estimate]]) -> None:
    names = list(dict.fromkeys(name for scores in systems.values() for name in scores))
    columns = [Column(system, [scores.get(name) for name in names]) for system, scores in systems.items()]
    print_tables([], [], Console(), [Grid("rows kept aside", [Line(label(name)) for name in names], columns)])


def _show_gain(scores: Scores) -> None:
    _show_table({"before": scores.before, "after": scores.after})
    if scores.gain:
        value, low, high = figures(scores.gain, "+")
        print(f"\nGain in {label(scores.metric)}: {value}, with a paired 95% interval of {low} to {high}.")
    before, after = (
        side["input_tokens_per_row"].value + side["output_tokens_per_row"].value
        for side in (scores.before, scores.after)
    )
    print(f"Tokens a row: {before:,.0f} before, {after:,.0f} after ({after - before:+,.0f}).")
