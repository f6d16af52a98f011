"""RESULTS.manifest.json, which says what run the files beside it belong to."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from veridic.batch.results import to_json
from veridic.batch.rows import Item
from veridic.errors import UsageError
from veridic.files import beside, write_whole

FORMAT_VERSION = 2  # It adds `findings`, `citations`, `repaired`, `decided_by` and the role `nearest`.
AFRESH = "Choose another output, or pass --force to start afresh."


def input_hash(items: Iterable[Item]) -> str:
    hashed = hashlib.sha256()
    for item in items:
        hashed.update(to_json([item.row.columns, item.row.mapped, item.target]).encode())
    return hashed.hexdigest()


def store_manifest(output: Path, manifest: Mapping[str, Any]) -> None:
    write_whole(beside(output, "manifest.json"), [json.dumps({"format_version": FORMAT_VERSION, **manifest}, indent=2)])


def manifest_beside(output: Path) -> dict[str, Any]:
    """Empty if there is none of ours."""
    try:
        manifest: dict[str, Any] = json.loads(beside(output, "manifest.json").read_bytes())
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, KeyError, TypeError):
        return {}
    if newer:
        raise UsageError(f"{output} was written by a newer Veridic. Upgrade it.")
    return manifest


def manifest_of(output: Path, kept: Path, identity: Mapping[str, Any]) -> dict[str, Any]:
    """Raises unless it shows `kept` to be of the run that has this `identity`."""
    if not (manifest := manifest_beside(output)):
        raise UsageError(f"{kept} exists, and no manifest shows it to be this run's. {AFRESH}")
    if changed := [each for name, now in identity.items() for each in _changes(name, manifest.get(name), now)]:
        raise UsageError(f"{kept} holds a run that differs in its {'; '.join(changed[:4])}. {AFRESH}")
    return manifest


def _changes(name: str, then: Any, now: Any) -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in {**now, **then}:
            yield from _changes(name if key == name else f"{name}: {key}", then.get(key), now.get(key))
    elif then != now:
        is_hash = name.endswith(("input", "program", "knowledge", "revision", "server", "wording", "adapter"))
        yield name if is_hash or len(f"{then}{now}") > 120 else f"{name}, which was {then} and is now {now}"
