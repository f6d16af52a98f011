"""The documents of a knowledge base: text, Markdown, PDF and JSON Lines files, alone or in a folder."""

import logging
import os
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from veridic.errors import UsageError
from veridic.inputs import Text
from veridic.retrieval.store import INDEX_FILE
from veridic.text.decoding import read_text
from veridic.text.pdf import read_pages
from veridic.types import Passage

log = logging.getLogger(__name__)

_SUFFIXES = (".txt", ".md", ".markdown", ".pdf", ".jsonl")
_KINDS = ".txt, .md, .markdown, .pdf or .jsonl"


class _Line(BaseModel):
    text: Text
    source: Text | None = None


def read_documents(path: Path, encoding: str | None = None) -> list[Passage]:
    """Every document under `path` that holds text, whole and in a fixed order, each with its source."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where access is denied)
        raise UsageError(f"Cannot find {path}. Name a folder of documents, a {_KINDS} file, or a saved index.")
    root, files = (path, list(_walk(path, set()))) if path.is_dir() else (path.parent, [path])
    documents: list[Passage] = []
    skipped = []
    for file in files:
        name = file.relative_to(root).as_posix().encode(errors="replace").decode()  # Names need not be UTF-8.
        if file.suffix.lower() not in _SUFFIXES or not file.is_file():
            skipped.append(name)
        elif file.suffix.lower() == ".jsonl":
            documents.extend(_read_lines(file, name, encoding))
        else:
            documents.extend(read_document(file, name, encoding))
    documents = [document for document in documents if document.text.strip()]
    if not documents:
        raise UsageError(f"No documents in {path}. Give {_KINDS} files that hold some text.")
    if skipped:
        examples = ", ".join(skipped[:3]) + (", …" if len(skipped) > 3 else "")
        log.warning("Skipped %d file(s) in %s (%s): only %s files are read.", len(skipped), path, examples, _KINDS)
    return documents


def read_document(path: Path, name: str, encoding: str | None) -> list[Passage]:
    if path.suffix.lower() == ".pdf":
        return read_pages(path, name)
    return [Passage(text=read_text(path, encoding), source=name)]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Files in name order. Linked folders are followed, each once, so that a loop of links ends."""
    seen.add(folder.resolve())
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: entry.name)
    except OSError as error:
        raise UsageError(f"Cannot read {folder}: {error.strerror}. Check its permissions.") from error
    for entry in entries:
        if entry.name.startswith(".") or entry.name == INDEX_FILE:
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in seen:
            yield from _walk(entry, seen)


def _read_lines(file: Path, name: str, encoding: str | None) -> Iterator[Passage]:
    # Not splitlines(): JSON strings may hold U+2028 and U+0085 unescaped.
    for number, line in enumerate(read_text(file, encoding).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            row = _Line.model_validate_json(line)
        except ValidationError as error:
            fix = 'Write one object a line, like {"text": "…", "source": "…"}.'
            raise UsageError(f"{file}, line {number}: {_fault(error)}. {fix}") from None
        yield Passage(text=row.text, source=row.source or f"{name}:{number}")


def _fault(error: ValidationError) -> str:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        return f"not valid JSON ({problem['ctx']['error'].replace('line 1 ', '')})"
    if not problem["loc"]:
        return "not a JSON object"
    fault = "is missing" if problem["type"] == "missing" else problem["msg"].removeprefix("Value error, ")
    return f"{problem['loc'][0]!r} {fault}"
