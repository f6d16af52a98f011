"""`veridic distill`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from veridic.cli.options import MODEL_FLAGS, TEACHER_KEY_VARIABLE, Data, Force, TeacherKey, TeacherUrl, with_flags

_SHARED = "device precision encoding map sheet temperature max_tokens thinking_tokens constrained seed cache"
_SHARED += " concurrency timeout"
_TEACHER = "gold, for the rows' labels; grounded; a chat model; or a .jsonl file of traces. Default: gold."
_STUDENT = "A chat model. Default: the reader."
_METHOD = "The student's. Default: grounded; with a chat --student, direct."
_NOISE = "Who makes noisy rows: teacher, code or none. Default: a chat teacher, or else code."
_STAGE = "Run only noise, traces, filter, train or compare. It repeats."


def _count(text: str, least: int = 1) -> Any:
    return Option(min=least, metavar="N", help=text)


@with_flags(model={name: MODEL_FLAGS[name] for name in _SHARED.split()})
def distill(
    job: Annotated[str, Argument(metavar="JOB", help="answer, verify or stance.")],
    source: Annotated[str, Argument(metavar="FILE", help="Rows, or a benchmark, for its train or dev split.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The same command again resumes.")],
    student: Annotated[str | None, Option("--student", "--model", metavar="NAME", help=_STUDENT)] = None,
    method: Annotated[str | None, Option(metavar="NAME", help=_METHOD)] = None,
    adapter: Annotated[
        str | None, Option(metavar="DIR", help="Go on from this student. `none`: not from the shipped one.")
    ] = None,
    teacher: Annotated[str | None, Option(metavar="NAME", help=_TEACHER)] = None,
    teacher_method: Annotated[str | None, Option(metavar="NAME", help="Default: the student's.")] = None,
    teacher_program: Annotated[str | None, Option(metavar="FILE", help="A compiled program for the teacher.")] = None,
    teacher_knowledge: Annotated[Path | None, Option(metavar="PATH", help="For a teacher that retrieves.")] = None,
    teacher_base_url: TeacherUrl = None,
    teacher_key_variable: TeacherKey = TEACHER_KEY_VARIABLE,
    hint: Annotated[
        bool, Option("--hint", help="Show the teacher each row's gold. The student never sees it.")
    ] = False,
    noise: Annotated[str | None, Option(metavar="NAME", help=_NOISE)] = None,
    min_confidence: Annotated[
        float, Option(min=0, max=1, metavar="P", help="For a teacher's verdict to label an unlabelled row.")
    ] = 0.7,
    balance: Annotated[bool, Option(help="Keep as many traces of each verdict or kind.")] = True,
    epochs: Annotated[int, _count("Passes over the examples.")] = 3,
    learning_rate: Annotated[float, Option(min=1e-9, metavar="RATE", help="At its peak.")] = 2e-4,
    batch: Annotated[int, _count("Examples in a step.")] = 4,
    rank: Annotated[int, _count("Of a new adapter.")] = 16,
    layers: Annotated[int | None, _count("Train only the top N, which is faster.")] = None,
    max_length: Annotated[int, _count("Tokens of a prompt, and of a reply. Longer examples are dropped.")] = 2048,
    grpo_steps: Annotated[int, _count("Of GRPO, after the supervised training.", 0)] = 0,
    limit: Annotated[int | None, _count("Use a sample of N rows.")] = None,
    aside: Annotated[int | None, _count("Rows to compare on. Default: a fifth, up to 150.", 0)] = None,
    stage: Annotated[list[str] | None, Option(metavar="NAME", help=_STAGE)] = None,
    credit: Annotated[str | None, Option(metavar="TEXT", help="Whose the rows are, for the card.")] = None,
    data: Data = None,
    as_json: Annotated[bool, Option("--json", help="Print the student's data, settings and scores as JSON.")] = False,
    force: Force = False,
    **flags: dict[str, Any],
) -> int:
    """Train a small LoRA student on a teacher's traces, and compare it with its base and its teacher."""
    from veridic.batch.reporter import Reporter
    from veridic.cli.display import say_troubles
    from veridic.cli.terminal import progress_bar, say
    from veridic.cli.training_output import show_student
    from veridic.settings import Settings
    from veridic.train.distill import pipeline
    from veridic.train.distill.recipe import Recipe, Training
    from veridic.train.teacher import teacher_named

    settings = Settings.checked(**flags["model"], model=student, method=method, adapter=adapter)
    more = {"method": teacher_method, "program": teacher_program, "knowledge": teacher_knowledge}
    teaching = teacher_named(job, settings, teacher, teacher_base_url, teacher_key_variable, more)
    training = Training(epochs, learning_rate, batch, rank, layers, max_length, grpo_steps, settings.seed or 0)
    choices = hint, noise, min_confidence, balance, training, limit, aside, data, credit, force
    recipe = Recipe(job, source, output, settings, teaching, *choices)
    if made := pipeline.distill(recipe, Reporter(say, progress_bar, say_troubles), stage):
        show_student(made, output, as_json)
    else:
        say(f"Wrote {output / 'work'}.")
    return 0
