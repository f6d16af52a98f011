"""The three jobs, and `index`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from veridic.cli.options import MODEL_FLAGS, RUN_FLAGS, Force, with_flags
from veridic.cli.terminal import say

File = Annotated[
    str | None,
    Argument(
        metavar="[FILE]",
        help="Rows, in place of one input: JSON Lines, JSON, CSV, xlsx, Parquet, -, hf:NAME.",
        show_default=False,
    ),
]
Question = Annotated[str | None, Option("-q", "--question", help="The question.")]
Context = Annotated[list[str] | None, Option("-c", "--context", help="A passage of the context. Repeats.")]
ContextFiles = Annotated[list[Path] | None, Option("--context-file", help="A text file or a PDF. Repeats.")]


@with_flags(run=RUN_FLAGS, model=MODEL_FLAGS)
def answer(
    file: File = None,
    question: Question = None,
    context: Context = None,
    context_files: ContextFiles = None,
    choices: Annotated[list[str] | None, Option("--choice", help="An answer to choose from. Repeats.")] = None,
    **flags: dict[str, Any],
) -> int:
    """Answer a question from a context, or say that the context is silent or in conflict."""
    passages = _passages(context, context_files, flags["model"].get("encoding"))
    return _run("answer", file, {"question": question, "context": passages, "choices": choices}, **flags)


@with_flags(run=RUN_FLAGS, model=MODEL_FLAGS)
def verify(
    file: File = None,
    question: Question = None,
    answer: Annotated[str | None, Option("-a", "--answer", help="The answer to check; without -q, a claim.")] = None,
    context: Context = None,
    context_files: ContextFiles = None,
    **flags: dict[str, Any],
) -> int:
    """Check an answer against a context."""
    passages = _passages(context, context_files, flags["model"].get("encoding"))
    return _run("verify", file, {"question": question, "answer": answer, "context": passages}, **flags)


@with_flags(run=RUN_FLAGS, model=MODEL_FLAGS)
def stance(
    file: File = None,
    text: Annotated[str | None, Option("-t", "--text", help="The text.")] = None,
    targets: Annotated[
        list[str] | None, Option("--target", help="What it may be for or against. With FILE, for every row. Repeats.")
    ] = None,
    **flags: dict[str, Any],
) -> int:
    """Find a text's stance on a target."""
    target = targets[0] if targets and len(targets) == 1 else targets
    return _run("stance", file, {"text": text, "target": target}, **flags)


def index(
    path: Annotated[
        Path, Argument(help="A folder of text, Markdown and PDF, or a JSON Lines file of `text` and `source`.")
    ],
    output: Annotated[Path | None, Option("-o", "--output", help="A folder for it. Default: in VERIDIC_HOME.")] = None,
    encoding: Annotated[str | None, Option(help="Of the files, if not UTF-8, UTF-16 or Windows-1252.")] = None,
    force: Force = False,
) -> int:
    """Index documents for --knowledge, and save the index."""
    from veridic.evidence.index import Index
    from veridic.retrieval import store

    if output is not None and not force:
        store.require_same_source(output.expanduser(), path.expanduser())
    built = Index.open(path, encoding=encoding)
    if output is not None:
        built.save(output)
    say(f"Indexed {len(built)} passages from {built.sources} sources.")
    print(output or built.location)
    return 0


def _passages(texts: list[str] | None, files: list[Path] | None, encoding: str | None) -> list[Any] | None:
    from veridic.errors import UsageError
    from veridic.retrieval.documents import read_document

    passages: list[Any] = [*(texts or [])]
    for path in files or []:
        if not (read := read_document(path, str(path), encoding)):
            raise UsageError(f"{path} holds no text. Run OCR on it first.")
        passages += [passage.model_dump() for passage in read]
    return passages or None


def _run(job: str, file: str | None, columns: dict[str, Any], run: dict[str, Any], model: dict[str, Any]) -> int:
    from veridic.cli.running import RunOptions, run_job
    from veridic.settings import Settings

    given = {name: value for name, value in columns.items() if value is not None}
    return run_job(job, file, given, Settings.checked(method=run.pop("method", None), **model), RunOptions(**run))
