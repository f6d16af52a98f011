"""TriviaQA and Natural Questions with FollowRAG's passages (Dong et al.): https://github.com/dongguanting/FollowRAG

Each question has three retrieved Wikipedia passages, which do not always hold its answer.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.splitting import linked_splits
from veridic.text.words import normalise

_REVISION = "fcc355be1f7486b269442aa85ea19eaaa855ff6a"
FILES = {
    name: File(f"followrag/{file}", github("dongguanting/FollowRAG", _REVISION, f"FollowRAG/followRAG/{file}"))
    for name, file in {"triviaqa": "followRAG_iftq.json", "nq": "followRAG_ifnq.json"}.items()
}
_INNER_SLASH = re.compile(r"\bUN/LOCODE|\bkm/h\b|(?<![^/])[A-Z]/[A-Z] \w")
_TIME_ZONES = frozenset({"Africa", "America", "Asia", "Atlantic", "Australia", "Europe", "Indian", "Pacific"})


def _aliases(joined: str) -> list[str]:
    """The answers in `joined`, which has slashes between them and also inside some: "Europe" is no name of Dublin."""
    pieces = _INNER_SLASH.sub(lambda match: match[0].replace("/", "\0"), joined).split("/")
    aliases = [
        " ".join(piece.replace("\0", "/").split())
        for piece, following in zip(pieces, [*pieces[1:], ""], strict=True)
        if not (piece in _TIME_ZONES and pieces.count(following) > 1)
    ]
    return list(dict.fromkeys(filter(None, aliases)))


def _unquoted(question: str) -> str:
    """The question without the CSV quoting that some have kept."""
    if '""' in question:
        question = question.removeprefix('"').removesuffix('"').replace('""', '"')
    return question.strip()


def _load(name: str, split: str, data: Path | None) -> Iterator[Row]:
    # Both sets draw on Wikipedia, so they are split as one.
    records = [(owner, record) for owner, file in FILES.items() for record in file.records(data)]
    splits = linked_splits([passage["title"] for passage in record["passages"]] for _, record in records)
    for (owner, record), its_split in zip(records, splits, strict=True):
        if (owner, its_split) != (name, split):
            continue
        context = [{"text": passage["content"], "source": passage["title"]} for passage in record["passages"]]
        reference = _aliases(record["answer_gold"])
        texts = [f" {normalise(passage['text'])} " for passage in context]
        stated = any(f" {key} " in text for key in map(normalise, reference) for text in texts)
        yield {
            "id": f"{name}-{record['key']}",
            "question": _unquoted(record["question"]),
            "context": context,
            "label": "answered",
            "reference": reference,
            "groups": {"answer_in_context": "yes" if stated else "no"},
        }


BENCHMARKS = [
    Benchmark(
        name=name,
        job="answer",
        summary=f"{title} with three retrieved passages each, from FollowRAG",
        source="https://github.com/dongguanting/FollowRAG",
        metric="string_match",
        load=partial(_load, name),
        main_group="answer_in_context",
    )
    for name, title in {"triviaqa": "TriviaQA", "nq": "Natural Questions"}.items()
]
