"""The flags of `veridic compile`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from veridic.cli.options import (
    MODEL_FLAGS,
    RUN_FLAGS,
    TEACHER_KEY_VARIABLE,
    Data,
    Force,
    TeacherKey,
    TeacherUrl,
    with_flags,
)

_OPTIMIZERS = (
    "labeled, bootstrap, random-search, mipro, gepa, simba, better-together or calibrate. Default: by the rows."
)
_TEACHER = "A model to write the demos and instructions; or grounded, to label the rows that have no label."
_METRICS = "accuracy, faithfulness or hallucination."
_STUDENT_FLAGS = {"method": RUN_FLAGS["method"]} | MODEL_FLAGS


@with_flags(model=_STUDENT_FLAGS)
def compile_command(
    job: Annotated[str, Argument(metavar="JOB", help="answer, verify or stance.")],
    source: Annotated[str, Argument(metavar="FILE", help="Labelled rows, or a benchmark, for its dev split.")],
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="For the program.")] = Path("program.json"),
    optimizer: Annotated[str | None, Option(metavar="NAME", help=_OPTIMIZERS)] = None,
    metric: Annotated[str, Option(metavar="NAME", help=_METRICS)] = "accuracy",
    demos: Annotated[int | None, Option(min=0, metavar="N", help="For each stage. Default: 6; for gepa, 0.")] = None,
    budget: Annotated[
        int | None, Option("--budget", "--max-calls", min=1, metavar="CALLS", help="The most calls to make in all.")
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the calls that the compile would take.")] = False,
    teacher: Annotated[str | None, Option(metavar="NAME", help=_TEACHER)] = None,
    teacher_base_url: TeacherUrl = None,
    teacher_key_variable: TeacherKey = TEACHER_KEY_VARIABLE,
    data: Data = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Use a stratified sample of N rows.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
    force: Force = False,
    **flags: dict[str, Any],
) -> int:
    """Fit a method's demos and instructions to labelled rows, and measure the gain on rows kept aside."""
    from veridic.cli.compiling import run_compile, teacher_settings
    from veridic.settings import Settings
    from veridic.train.plan import Wishes

    settings = Settings.checked(**flags["model"])
    labels = teacher == "grounded" and not teacher_base_url
    teaching = None if labels else teacher_settings(settings, teacher, teacher_base_url, teacher_key_variable)
    wishes = Wishes(optimizer, metric, demos, budget, settings.seed or 0, teaching is not None, labels)
    return run_compile(
        job, source, output, settings, teaching, wishes, data, limit, dry_run=dry_run, as_json=as_json, force=force
    )
