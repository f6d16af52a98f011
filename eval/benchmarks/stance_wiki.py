"""WS-BERT's topic texts (He et al.): https://github.com/zihaohe123/wiki-enhanced-stance-detection

The background that `mpv` retrieves from on the stance benchmarks.
"""

import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from veridic.eval.benchmarks.files import File, expected_format, find, github, read
from veridic.text.words import normalise
from veridic.types import Passage

_REVISION = "48e65acc784a7d3a4860d4e76825e2a4f5da70a0"
TOPICS = File(
    "stance_wiki/wiki-vast.csv",
    github("zihaohe123/wiki-enhanced-stance-detection", _REVISION, "data/vast/wiki-vast.csv"),
)
TRUMP = "stance_wiki/wiki-trump.jsonl"  # Published only inside a pickle, so it is never downloaded.
SHORTEST = 100  # Characters. Nearly all shorter entries repeat their topic or respell it.
_CITATION = re.compile(r"\[\d+\]")
_FILE_NAME = re.compile(r"([^/\\]+)\.[A-Za-z0-9]+$")


def passages(data: Path | None) -> list[Passage]:
    """An entry for each topic that has a real explanation, with the topic as its source."""
    records = TOPICS.records(data)
    if path := find(data, TRUMP):
        records += read(path)
    with expected_format("the stance background", TOPICS.url):
        return [
            Passage(text=_CITATION.sub("", record["explanation"]).strip(), source=record["topic"])
            for record in records
            if len(record["explanation"]) >= SHORTEST
        ]


def covers(passages: Iterable[Passage], target: str) -> bool:
    """Whether some passage's source is named after `target`: "Donald Trump", or a file "notes/donald_trump.md"."""
    key = normalise(target)
    return any(key in _names(passage.source) for passage in passages if passage.source)


@cache
def _names(source: str) -> tuple[str, ...]:
    file = _FILE_NAME.search(source)
    return (normalise(source), normalise(file[1])) if file else (normalise(source),)
