"""`veridic export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from veridic.cli.options import MODEL_FLAGS, Force, with_flags

_FORMATS = "messages, markdown, promptfoo, or openai-batch with --rows."


@with_flags(reading={name: MODEL_FLAGS[name] for name in ("encoding", "map", "sheet")})
def export(
    source: Annotated[str, Argument(metavar="PROGRAM|JOB", help="A compiled program, or a job for its own prompts.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="For a file a stage.")],
    method: Annotated[str | None, Option(metavar="NAME", help="With a job. Default: grounded.")] = None,
    form: Annotated[str, Option("--format", metavar="NAME", help=_FORMATS)] = "messages",
    rows: Annotated[str | None, Option(metavar="FILE", help="The rows to write a request for.")] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="For the requests. Default: the program's.")] = None,
    force: Force = False,
    **flags: dict[str, Any],
) -> int:
    """Write a program's prompts, to read or to use without Veridic. No model is called."""
    from veridic.batch.openai_batch import request_files
    from veridic.batch.reading.sources import Source
    from veridic.batch.rows import Items
    from veridic.compiled.export.writing import BATCH, exported, stage_files, write_files
    from veridic.errors import UsageError
    from veridic.settings import Settings

    program = exported(source, method)
    if (form == BATCH) != bool(rows):
        raise UsageError(f"--format {BATCH} and --rows FILE go together. Give both, or neither.")
    if rows:
        inputs, name = program.job.inputs, model or program.model
        if program.job.method(program.method).calls > 1:
            raise UsageError(f"A batch takes one call a row, and {program.method} makes several. Try --method direct.")
        if not name:
            raise UsageError("A batch's requests name their model. Pass --model.")
        items = Items(Source(rows, [inputs], Settings.checked(**flags["reading"])), inputs, skips_blank=True)
        texts = request_files(program.program, items, name.removeprefix("openai/"), program.sampling)
    else:
        texts = stage_files(program, form, model)
    for path in write_files(texts, output, force):
        print(path)
    return 0
