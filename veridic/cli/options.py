"""The flags that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option


def _flag(kind: Any, *names: str, default: Any = None, **more: Any) -> tuple[Any, Any]:
    return Annotated[kind, Option(*names, show_default=False, **more)], default


# Each is a field of `Settings`, which holds the real defaults.
MODEL_FLAGS = {
    "program": _flag(
        str | None, metavar="FILE", help="A compiled program, or a shipped one's name. It brings its method and model."
    ),
    "model": _flag(
        str | None,
        metavar="NAME",
        help="A folder, a Hugging Face name, or a hosted provider/model. Default: the method's own, run here.",
    ),
    "adapter": _flag(
        str | None, metavar="DIR", help="A LoRA student. It brings its method and model. `none`: not the shipped one."
    ),
    "base_url": _flag(str | None, metavar="URL", help="An OpenAI-compatible server."),
    "key_variable": _flag(str | None, metavar="NAME", help="Holds that server's key. Default: VERIDIC_API_KEY."),
    "device": _flag(str | None, metavar="NAME", help="cpu, cuda, cuda:1, mps. Default: the best one present."),
    "precision": _flag(
        str | None, metavar="NAME", help="float32, bfloat16 or int8. Default: the faster of the first two."
    ),
    "knowledge": _flag(Path | None, metavar="PATH", help="Documents, or a saved index, for methods that retrieve."),
    "encoding": _flag(str | None, metavar="NAME", help="Of input files, if not UTF-8, UTF-16 or Windows-1252."),
    "map": _flag(
        list[str] | None,
        metavar="FIELD=COLUMN",
        help="Where FILE has a field, or its `rows`: a name or a path. Repeats.",
    ),
    "sheet": _flag(str | None, metavar="NAME", help="Of an xlsx FILE, if several would do."),
    "temperature": _flag(float | None, metavar="T", help="In place of the method's own."),
    "threshold": _flag(
        float | None, metavar="P", help="For grounded: the score that `answered`, `correct` or a side must reach."
    ),
    "codebook": _flag(Path | None, metavar="FILE", help="For grounded stance: each target's definition and aliases."),
    "repair": _flag(bool | None, "--repair", help="For verify: add the answer without its faults, as `repaired`."),
    "escalate": _flag(
        float | None, metavar="P", help="The reader takes every row, and the chat model those under this confidence."
    ),
    "calibrated": _flag(bool | None, "--calibrated/--uncalibrated", help="Use the program's calibration. Default: on."),
    "stop_early": _flag(bool | None, "--stop-early", help="Stop voting once a verdict has its majority."),
    "max_tokens": _flag(int | None, metavar="N", help="The longest reply. Default: 1024; for verify, 1000."),
    "thinking_tokens": _flag(int | None, metavar="N", help="Extra tokens for a reasoning model. Default: 8192."),
    "constrained": _flag(
        bool | None, "--constrained/--unconstrained", help="Hold the model to the reply's form. Default: on."
    ),
    "seed": _flag(int | None, metavar="N", help="Makes sampled replies repeat."),
    "cache": _flag(bool | None, "--cache/--no-cache", help="Reuse and keep replies. Default: on."),
    "concurrency": _flag(
        int | None, metavar="N", help="Requests at once. Default: 16; for a chat model here, 48; on vLLM, 256."
    ),
    "timeout": _flag(float | None, metavar="SECONDS", help="For one request. Default: 600 on a server, none here."),
}

MaxErrors = Annotated[
    float, Option(min=0, max=1, metavar="SHARE", help="Exit with status 3 if a larger share of rows are errors.")
]

Data = Annotated[
    Path | None, Option(metavar="DIR", envvar="VERIDIC_DATA", help="Benchmark files. Default: download them.")
]
Force = Annotated[bool, Option("--force", help="Replace what is at the output, if it is not this work.")]
By = Annotated[str | None, Option("--by", metavar="COLUMN", help="Give the shares for each value of this column too.")]
TeacherUrl = Annotated[str | None, Option(metavar="URL", help="The teacher's server.")]
TeacherKey = Annotated[str, Option(metavar="NAME", help="Holds that server's key.")]
TEACHER_KEY_VARIABLE = "VERIDIC_TEACHER_API_KEY"

RUN_FLAGS = {
    "method": _flag(str | None, metavar="NAME", help="Default: grounded. `veridic eval --list` shows them all."),
    "output": _flag(
        Path | None,
        "-o",
        "--output",
        metavar="RESULTS",
        help="A .jsonl, .csv, .tsv or .xlsx file. The same command again resumes.",
    ),
    "as_json": _flag(bool, "--json", default=False, help="Print each result as a line of JSON."),
    "limit": _flag(int | None, min=1, metavar="N", help="Only the first N rows of FILE."),
    "retry_errors": _flag(bool, "--retry-errors", default=False, help="Run the error rows of RESULTS again."),
    "dry_run": _flag(bool, "--dry-run", default=False, help="Show the columns found, and what the run would take."),
    "fail_on": _flag(
        list[str] | None,
        metavar="NAME[:SHARE]",
        help="Exit with status 1 if a larger share has this verdict, or for verify this reason or finding. Repeats.",
    ),
    "by": (By, None),
    "max_errors": (MaxErrors, 0.0),
    "force": (Force, False),
}

Command = Callable[..., int]


def with_flags(**tables: dict[str, tuple[Any, Any]]) -> Callable[[Command], Command]:
    """Give a command the flags of each table. Those that have a value arrive as a dict, under the table's keyword."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> int:
            given = {
                keyword: {name: value for name in table if (value := values.pop(name)) is not None}
                for keyword, table in tables.items()
            }
            return command(**values, **given)

        own = [each for each in inspect.signature(command).parameters.values() if each.kind is not each.VAR_KEYWORD]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)
            for table in tables.values()
            for name, (kind, default) in table.items()
        ]
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
        return run

    return decorate
