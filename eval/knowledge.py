"""A benchmark's own documents as knowledge, and which rows a knowledge base covers."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from veridic.batch.results import to_json
from veridic.digests import digest
from veridic.eval.benchmarks.stance_wiki import covers
from veridic.evidence.index import Index
from veridic.files import write_whole
from veridic.settings import home
from veridic.types import Passage, Result


def as_file(passages: Sequence[Passage]) -> Path:
    """`passages` as a file under VERIDIC_HOME, so that they are indexed once, like anyone's documents."""
    lines = [to_json(passage) for passage in passages]
    path = home() / "corpora" / f"{digest(lines)[:16]}.jsonl"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, lines)
    return path


def with_coverage(results: Sequence[Result], index: Index) -> list[Result]:
    """`results`, each in the group `knowledge`: whether a document is named after its target."""
    covered = cache(lambda target: covers(index.passages, target))

    def grouped(result: Result) -> Result:
        groups = result.input.get("groups")
        value = "covered" if covered(result.target or "") else "not covered"
        groups = {**(groups if isinstance(groups, dict) else {}), "knowledge": value}
        return result.model_copy(update={"input": {**result.input, "groups": groups}})

    return [grouped(result) for result in results]
