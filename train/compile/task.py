"""One compile, from the user's options to the program's file."""

import json
import os
from dataclasses import replace
from functools import partial
from pathlib import Path

from veridic.batch.journal import Progress
from veridic.batch.options import choose_method, program_options, resolved
from veridic.batch.runner import Runner
from veridic.compiled.artifact import FORMAT, read_artifact
from veridic.compiled.loading import model_of
from veridic.compiled.student import student_in
from veridic.errors import UsageError
from veridic.files import OR_FORCE, require_apart, require_ours, write_whole
from veridic.jobs import Job
from veridic.settings import Settings
from veridic.train.compile.optimizers import OPTIMIZERS
from veridic.train.compile.pipeline import Compiled, compile_program
from veridic.train.compile.plan import CompileOptions, Plan, plan_compile
from veridic.train.compile.reader_judge import any_labels, labelled_by_reader
from veridic.train.compile.rows import labelled_rows


class CompileTask:
    """Call `check_output`, `plan` and `run`, in that order. A dry run calls only `plan`."""

    def __init__(self, job: Job, source: str, output: Path, settings: Settings, options: CompileOptions) -> None:
        self.job, self.source, self.output = job, source, output
        self.settings, self._lora, self._earlier = resolved(job, settings)
        self.method, _ = choose_method(job, self.settings)
        program_options(job, self.method, self.settings)
        self.options = (
            _for_readers(options, self.method) if job.method(self.method).uses_reader(self.settings) else options
        )
        self._runs_here = model_of(self.settings).runs == "here"
        name = self.options.optimizer
        trains = name in OPTIMIZERS and OPTIMIZERS[name].trains
        if trains and not self._runs_here:
            raise UsageError(f"{name} trains the model, which must run in this process. Name one with --model.")
        self._student_folder = output.with_name(f"{output.stem}-student") if trains else None

    def check_output(self, force: bool) -> None:
        """Without `force`, only an earlier program of the same job and method is replaced."""
        output = self.output
        require_apart(Path(self.source), output)
        try:
            output.parent.mkdir(parents=True, exist_ok=True)
            require_ours(output, b"" if force else FORMAT.encode(), "a compiled program")
        except OSError as error:
            raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another file.") from None
        earlier = read_artifact(output) if not force and output.exists() and output.stat().st_size else None
        if earlier and (earlier.job, earlier.method) != (self.job.name, self.settings.method or self.job.default):
            raise UsageError(f"{output} holds a program for {earlier.job} with {earlier.method}. {OR_FORCE}")
        if not os.access(output.parent, os.W_OK):
            raise UsageError(f"Cannot write in {output.parent}. Choose another folder.")
        if self._student_folder:
            from veridic.train.compile.better_together import require_free  # It loads PyTorch.

            require_free(self._student_folder, self._lora, force)

    def plan(self, data: Path | None, limit: int | None, dry_run: bool) -> Plan:
        job, student = self.job, student_in(self._lora.folder) if self._lora else None
        labeller = partial(any_labels, job) if dry_run else partial(labelled_by_reader, job, self.settings)
        rows = labelled_rows(
            self.source,
            job,
            data=data,
            limit=limit,
            seed=self.options.seed,
            settings=self.settings,
            learned=student.training_rows if student else (),
            teacher=labeller if self.options.pseudo_label else None,
        )
        learned = set(self._earlier.training_rows if self._earlier else ())
        return plan_compile(job, self.method, rows, self.options, probe=not self._runs_here, learned=learned)

    def run(self, runner: Runner, plan: Plan, teacher: Settings | None, progress: Progress) -> Compiled:
        compiled = compile_program(runner, plan, teacher, progress, self._student_folder)
        text = json.dumps(compiled.artifact.model_dump(exclude_none=True), indent=1, ensure_ascii=False)
        try:
            write_whole(self.output, [text])
        except OSError as error:
            fix = "The replies are cached: run it again."
            raise UsageError(f"Cannot write {self.output}: {error.strerror}. {fix}") from None
        return compiled


def _for_readers(options: CompileOptions, method: str) -> CompileOptions:
    """The readers of `grounded` take no prompt, so they can only be calibrated."""
    if options.optimizer not in (None, "calibrate"):
        fix = "Use --optimizer calibrate, or name a chat --model."
        raise UsageError(f"The default readers of {method} ignore prompts and demos. {fix}")
    if options.pseudo_label:
        raise UsageError("grounded cannot be calibrated on its own verdicts. Name a chat --model, or label the rows.")
    return replace(options, optimizer="calibrate")
