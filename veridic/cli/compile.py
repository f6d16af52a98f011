"""`veridic compile`."""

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
_STUDENT_FLAGS = {"method": RUN_FLAGS["method"]} | {
    name: flag for name, flag in MODEL_FLAGS.items() if name != "escalate"
}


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
    from veridic.batch.runner import Runner
    from veridic.cli.terminal import progress_bar
    from veridic.cli.training_output import show_compiled, show_plan
    from veridic.jobs import job_named
    from veridic.settings import Settings
    from veridic.train.compile.plan import CompileOptions
    from veridic.train.compile.task import CompileTask
    from veridic.train.teacher import teacher_settings

    settings = Settings.checked(**flags["model"])
    pseudo_label = teacher == "grounded" and not teacher_base_url
    teaching = None if pseudo_label else teacher_settings(settings, teacher, teacher_base_url, teacher_key_variable)
    options = CompileOptions(optimizer, metric, demos, budget, settings.seed or 0, teaching is not None, pseudo_label)
    task = CompileTask(job_named(job), source, output, settings, options)
    if not dry_run:
        task.check_output(force)
    plan = task.plan(data, limit, dry_run)
    runner = None if dry_run else Runner(task.job, settings)
    show_plan(plan, f"{job} {task.method}", dry_run, as_json)
    if runner:
        with progress_bar("calls") as progress:
            compiled = task.run(runner, plan, teaching, progress)
        show_compiled(compiled, output, runner.warnings, as_json)
    return 0
