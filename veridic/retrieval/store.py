"""An index on disk: a folder with one safetensors file, so that one rename replaces all of it."""

import hashlib
import os
from pathlib import Path

import numpy as np
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from veridic.errors import UsageError
from veridic.files import OR_FORCE, write_shared
from veridic.retrieval.embedder import Vectors
from veridic.types import Passage

INDEX_FILE = "veridic-index.safetensors"
FORMAT = 1


class Contents(BaseModel):
    """All of an index but its vectors. `source` is the absolute path that it was built from, if any."""

    fingerprint: str
    embedder: str
    source: Path | None
    encoding: str | None
    passages: list[Passage]


def holds_index(folder: Path) -> bool:
    return os.path.isfile(folder / INDEX_FILE)  # noqa: PTH113 (Path.is_file raises where access is denied)


def other_entries(folder: Path) -> list[str]:
    """The names in `folder` that are neither an index nor hidden."""
    return sorted(entry.name for entry in folder.iterdir() if entry.name != INDEX_FILE and entry.name[0] != ".")


def require_same_source(folder: Path, source: Path) -> None:
    """An index of other documents may be all that is left of them."""
    if holds_index(folder) and source.resolve() not in (folder.resolve(), earlier := read(folder)[0].source):
        raise UsageError(f"{folder} holds an index of {earlier or 'other passages'}. {OR_FORCE}")


def write(folder: Path, contents: Contents, vectors: Vectors) -> None:
    """Stores an index in a folder that is new, empty or holds only an index."""
    text = contents.model_dump_json().encode()
    data = save(
        {"contents": np.frombuffer(text, dtype=np.uint8), "vectors": vectors},
        metadata={"format": str(FORMAT), "checksum": _checksum(text, vectors)},
    )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if others := other_entries(folder):
            raise UsageError(f"{folder} holds {others[0]}, which is not a Veridic index. Choose a new or empty folder.")
        write_shared(folder / INDEX_FILE, data)
    except OSError as error:
        raise UsageError(f"Cannot save the index in {folder}: {error.strerror}. Choose another folder.") from error


def read(folder: Path) -> tuple[Contents, Vectors]:
    damaged = f"The index in {folder} is damaged. Build it again from its documents with `veridic index`."
    try:
        with safe_open(folder / INDEX_FILE, framework="numpy") as file:
            metadata = file.metadata() or {}
            if (version := int(metadata["format"])) > FORMAT:
                raise UsageError(
                    f"The index in {folder} has format {version}, and this Veridic reads format {FORMAT}. "
                    "Upgrade Veridic, or build the index again with `veridic index`."
                )
            text, vectors = file.get_tensor("contents").tobytes(), file.get_tensor("vectors")
        if _checksum(text, vectors) != metadata["checksum"]:
            raise UsageError(damaged)
        return Contents.model_validate_json(text), vectors
    except OSError as error:
        raise UsageError(f"Cannot read the index in {folder}: {error}. Check its permissions.") from error
    except (SafetensorError, KeyError, ValueError) as error:
        raise UsageError(damaged) from error


def _checksum(text: bytes, vectors: Vectors) -> str:
    digest = hashlib.sha256(f"{vectors.dtype}{vectors.shape}".encode() + text)
    digest.update(vectors.tobytes())
    return digest.hexdigest()
