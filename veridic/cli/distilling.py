"""What `veridic distill` does, and prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from veridic.batch.results import to_json
from veridic.cli.compiling import teacher_settings
from veridic.cli.display import say_troubles
from veridic.cli.terminal import progress_bar, say
from veridic.compiled.student import Student, student_in
from veridic.errors import UsageError
from veridic.eval.layout import Column, Grid, Line, label
from veridic.eval.tables import print_tables
from veridic.jobs import job_named
from veridic.settings import Settings
from veridic.train.distill.card import commands, gain_in_words
from veridic.train.distill.comparing import GAIN
from veridic.train.distill.distillation import Distillation, Voice
from veridic.train.distill.pipeline import STAGES, distill
from veridic.train.distill.recipe import GOLD, Recipe


def teacher_named(
    job: str, student: Settings, name: str | None, base_url: str | None, key_variable: str, more: dict[str, Any]
) -> Settings | Path | None:
    """A model's settings, a file of traces, or None for the gold labels."""
    more, default = {option: value for option, value in more.items() if value is not None}, job_named(job).default
    is_file = name is not None and (name.endswith(".jsonl") or Path(name).is_file())
    if is_file or name == GOLD or not (name or base_url or more):
        if base_url or more:
            raise UsageError(f"--teacher {name} runs no model. Drop the other --teacher flags.")
        if is_file and not Path(str(name)).is_file():
            raise UsageError(f"There is no file of traces at {name}. Check the path.")
        return Path(str(name)) if is_file else None
    if name == default:
        name, more = None, {"method": default} | more
    shared = student.model_dump(include={"seed", "cache", "concurrency", "timeout", "device", "precision"})
    teacher = teacher_settings(student, name, base_url, key_variable) or Settings(**shared)
    limits = student.model_dump(include={"max_tokens", "thinking_tokens"}, exclude_defaults=True)
    return teacher.model_copy(update=limits | more)


def run_distill(recipe: Recipe, stages: Sequence[str] | None, as_json: bool) -> int:
    stages = stages or list(STAGES)
    distill(Distillation(recipe, Voice(say, progress_bar, say_troubles)), stages)
    if not {"train", "compare"} & set(stages) or not (student := student_in(recipe.output)):
        say(f"Wrote {recipe.output / 'work'}.")
        return 0
    if as_json:
        print(to_json(student.model_dump(exclude={"calibration", "training_rows"})))
    else:
        _show(student)
    if any(gain.value <= 0 for gain in student.scores.get(GAIN, {}).values()):
        say("Warning: On the rows kept aside, the student is no better than its base.")
    here, *served = commands(student, recipe.output)
    say(f"Wrote {recipe.output}. Use it with: {here}")
    if served:
        say(f"Serve it with: {served[0]}")
    return 0


def _show(student: Student) -> None:
    first, last = (student.training[name] for name in ("first_loss", "last_loss"))
    print(f"Loss: {first} in the first tenth of the steps, {last} in the last.")
    if systems := {name: scores for name, scores in student.scores.items() if name != GAIN}:
        names = list(dict.fromkeys(name for scores in systems.values() for name in scores))
        columns = [Column(system, [scores.get(name) for name in names]) for system, scores in systems.items()]
        print_tables([], [], Console(), [Grid("rows kept aside", [Line(label(name)) for name in names], columns)])
        print("", *gain_in_words(student), sep="\n")
