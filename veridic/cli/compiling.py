"""What `veridic compile` does, and prints."""

import json
import os
import shlex
from dataclasses import replace
from functools import partial
from pathlib import Path

from rich.console import Console

from veridic.batch.options import choose_method, program_options, resolved
from veridic.batch.results import to_json
from veridic.batch.runner import Runner
from veridic.cli.display import say_troubles
from veridic.cli.terminal import progress_bar, say
from veridic.compiled.artifact import FORMAT, Artifact, read_artifact
from veridic.compiled.loading import model_of
from veridic.compiled.student import student_in
from veridic.errors import UsageError
from veridic.eval.layout import Column, Grid, Line, figures, label
from veridic.eval.tables import print_tables
from veridic.files import OR_FORCE, require_apart, require_ours, write_whole
from veridic.jobs import job_named
from veridic.settings import Settings
from veridic.train.compiling import compile_program
from veridic.train.optimizers import OPTIMIZERS
from veridic.train.plan import Wishes, plan_compile
from veridic.train.reader_judge import any_labels, labelled_by_reader
from veridic.train.rows import labelled_rows


def teacher_settings(student: Settings, model: str | None, base_url: str | None, key_variable: str) -> Settings | None:
    if model is None and base_url is None:
        return None
    shared = student.model_dump(include={"seed", "cache", "concurrency", "timeout", "thinking_tokens"})
    teacher = Settings.checked(**shared, model=model, base_url=base_url, key_variable=key_variable)
    here = student.model_dump(include={"device", "precision"})
    return teacher.model_copy(update=here) if model_of(teacher).runs == "here" else teacher


def run_compile(
    name: str,
    source: str,
    output: Path,
    settings: Settings,
    teacher: Settings | None,
    wishes: Wishes,
    data: Path | None,
    limit: int | None,
    *,
    dry_run: bool,
    as_json: bool,
    force: bool = False,
) -> int:
    job = job_named(name)
    given, (settings, lora, earlier) = settings, resolved(job, settings)
    student = student_in(lora.folder) if lora else None
    method, _ = choose_method(job, settings)
    program_options(job, method, settings)
    if job.method(method).uses_readers(settings):
        if wishes.optimizer not in (None, "calibrate"):
            fix = "Use --optimizer calibrate, or name a chat --model."
            raise UsageError(f"The default readers of {method} ignore prompts and demos. {fix}")
        if wishes.labels:
            raise UsageError(
                "grounded cannot be calibrated on its own verdicts. Name a chat --model, or label the rows."
            )
        wishes = replace(wishes, optimizer="calibrate")
    trains = wishes.optimizer in OPTIMIZERS and OPTIMIZERS[wishes.optimizer].trains
    if trains and model_of(settings).runs != "here":
        raise UsageError(f"{wishes.optimizer} trains the model, which must run in this process. Name one with --model.")
    folder = None
    if not dry_run:
        _check_output(output, source, (job.name, settings.method or job.default), force)
        if trains:
            from veridic.train.together import require_free, student_beside  # It loads PyTorch.

            require_free(folder := student_beside(output), lora, force)
    labeller = partial(any_labels, job) if dry_run else partial(labelled_by_reader, job, settings)
    rows = labelled_rows(
        source,
        job,
        data=data,
        limit=limit,
        seed=wishes.seed,
        settings=settings,
        learned=student.training_rows if student else (),
        teacher=labeller if wishes.labels else None,
    )
    probe, learned = model_of(settings).runs != "here", set(earlier.training_rows if earlier else ())
    plan = plan_compile(job, method, rows, wishes, probe=probe, learned=learned)
    outline = (
        f"{plan.optimizer} on {job.name} {method}: {len(plan.rows)} rows to learn from, {len(plan.aside)} kept aside."
    )
    bound = "At most" if plan.capped else "About"
    cost = f"{bound} {plan.calls:,} calls: {plan.search_calls:,} to optimize, {plan.scoring_calls:,} to score."
    if dry_run:
        sizes = {"optimizer": plan.optimizer, "rows": len(plan.rows), "aside": len(plan.aside), "calls": plan.calls}
        print(to_json(sizes) if as_json else f"{outline}\n{cost}\nNothing was run.")
        return 0
    runner = Runner(job, given)
    say(f"{outline} {cost}")
    with progress_bar("calls") as progress:
        compiled = compile_program(runner, plan, teacher, progress, folder)
    artifact = compiled.artifact
    try:
        write_whole(output, [json.dumps(artifact.model_dump(exclude_none=True), indent=1, ensure_ascii=False)])
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}. The replies are cached: run it again.") from None
    if as_json:
        print(to_json(artifact.model_dump(include={"job", "method", "optimizer", "scores", "warnings"})))
    else:
        _show(artifact)
    say_troubles(compiled.after.results)
    for warning in artifact.warnings:
        if warning not in runner.warnings:  # Every row has said those.
            say(f"Warning: {warning}")
    where = {"server": ["--base-url", "URL"], "hosted": ["--model", artifact.model.name]}
    adapter = ["--adapter", str(compiled.adapter)] if compiled.adapter else []
    command = shlex.join(["veridic", name, "--program", str(output), *adapter, *where.get(artifact.model.runs, [])])
    assert artifact.optimizer
    say(f"Wrote {output}, after {artifact.optimizer.calls:,} calls." + f" Use it with: {command}" * compiled.is_new)
    return 0


def _check_output(output: Path, source: str, wanted: tuple[str, str], force: bool) -> None:
    """Before any call is paid for. Only an earlier program of the same job and method is replaced unasked."""
    require_apart(Path(source), output)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        require_ours(output, b"" if force else FORMAT.encode(), "a compiled program")
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another file.") from None
    earlier = read_artifact(output) if not force and output.exists() and output.stat().st_size else None
    if earlier and (earlier.job, earlier.method) != wanted:
        raise UsageError(f"{output} holds a program for {earlier.job} with {earlier.method}. {OR_FORCE}")
    if not os.access(output.parent, os.W_OK):
        raise UsageError(f"Cannot write in {output.parent}. Choose another folder.")


def _show(artifact: Artifact) -> None:
    scores = artifact.scores
    assert scores
    names = list(scores.before | scores.after)
    columns = [
        Column(title, [side.get(name) for name in names])
        for title, side in (("before", scores.before), ("after", scores.after))
    ]
    print_tables([], [], Console(), [Grid("rows kept aside", [Line(label(name)) for name in names], columns)])
    if scores.gain:
        print(
            "\nGain in {}: {}, with a paired 95% interval of {} to {}.".format(
                label(scores.metric), *figures(scores.gain, "+")
            )
        )
    before, after = (
        side["input_tokens_per_row"].value + side["output_tokens_per_row"].value
        for side in (scores.before, scores.after)
    )
    print(f"Tokens a row: {before:,.0f} before, {after:,.0f} after ({after - before:+,.0f}).")
