"""What the reader learns from, and how much of a course each source takes. The model card gives their terms."""

import gzip
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from random import Random
from typing import Any

from veridic.errors import UsageError
from veridic.train.reader import claims, garbling, questions, records
from veridic.train.reader.claims import Row, balanced, by_context
from veridic.train.reader.examples import Example

# Each table gives parts in a thousand of a course's tokens.
_REPLIES = {"ragtruth": 250, "ragbench": 12, "lfqa": 12, "diasumfact": 10, "infotabs": 6}  # Several share a reading.
_CLAIMS = {
    **{"wice_dev_split": 40, "musique_hard_dev_split": 75, "factcg_cg2c_doc": 20, "defacto": 14, "summedits": 8},
    **{"factcheck_gpt": 8, "hallurag": 6, "summeval": 12, "anli": 6},
}
_SHORT_CLAIMS = {"foolmetwice": 6}  # Several make one reply.
_GARBLED = {"newsqa": 62}
# For `answer`, and as short answers for `verify`.
_QUESTIONS = {
    **{"squad_train": (10, 4), "squadshifts": (8, 4), "squad2_train": (10, 4), "nq_open_oracle": (4, 2)},
    **{"several": (2, 0), "boolq": (2, 5)},
}
_WHOLE_QUESTIONS = {"musique_dev_split": (35, 0), "2wiki": (5, 12), "drop": (0, 5)}
_OPTIONS = {"nyu_crowd_mc": 5, "dream": 3}
_RELEVANCE = {"ragtruth": 7, "hallurag": 3}
_WRITTEN_REPLIES = {
    "overviews": 70,
    "conditions": 62,
    "cited": 85,
    "policies support traps": 30,
    "prose retrieved structured": 30,
}
_WRITTEN_REFUSALS = 25  # And greetings: the replies that have no mark.
_WRITTEN_QUESTIONS = {"lookups": 25, "questions retrieved structured prose support traps": 6}
_WRITTEN_SHORT_ANSWERS = {"lookups": 25}

_LONGEST_ROW = 3200  # Characters.


@dataclass(frozen=True)
class Source:
    """`rows` keep their order from one round to the next. `examples` makes those of a row."""

    name: str
    share: int
    rows: Sequence[Any]
    examples: Callable[[Any, Random], Iterable[Example | None]]


def _shuffled(rows: Iterable[Any]) -> list[Any]:
    Random(0).shuffle(listed := list(rows))
    return listed


def _public(folder: Path, name: str) -> list[Row]:
    if not (path := folder / f"{name}.jsonl.gz").exists():
        raise UsageError(f"There is no {path}. docs/training.md lists the public sets, and the form of their rows.")
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows = map(json.loads, lines)
        can_be_cut = ("evidence", "answers")
        return _shuffled(r for r in rows if len(str(r["context"])) < _LONGEST_ROW or any(map(r.get, can_be_cut)))


def sources(folder: Path) -> Iterator[Source]:
    public = partial(_public, folder)
    for name, share in _REPLIES.items():
        rows = public(name) if name == "ragtruth" else balanced(public(name))
        groups = _shuffled(by_context(rows, 2 if name in ("ragtruth", "ragbench") else 3))
        yield Source(name, share, groups, claims.in_one_reply)
    for name, share in _CLAIMS.items():
        yield Source(name, share, balanced(public(name)), claims.alone)
    for name, share in _SHORT_CLAIMS.items():
        rows = public(name)
        yield Source(name, share, [rows[n : n + 2] for n in range(0, len(rows), 2)], claims.each_with_its_passage)
    for name, share in _GARBLED.items():
        stories = list(dict.fromkeys(row["context"] for row in public(name)))
        yield Source(f"{name}, garbled", share, stories, garbling.summary)
    for name, (asking, checking) in (_QUESTIONS | _WHOLE_QUESTIONS).items():
        made = questions.Questions(rows := public(name), local=name in _QUESTIONS)
        yield Source(name, asking, rows, made.asked)
        yield Source(f"{name}, short answers", checking, rows[::-1], made.checked)
    for name, share in _OPTIONS.items():
        yield Source(name, share, public(name), questions.options)
    for name, share in _RELEVANCE.items():
        rows = [row for row in public(name) if row.get("question") and row["label"] and len(row["claim"]) > 200]
        yield Source(f"{name}, relevance", share, list(pairwise(rows)), claims.relevance)
    yield from written()


def written() -> Iterator[Source]:
    def items(names: str, kinds: str) -> list[records.Item]:
        return _shuffled(records.items(*names.split(), kinds=kinds))

    others = sorted({each for item in items("support traps", "R") for each in item.passages if len(each) < 300})
    for names, share in _WRITTEN_REPLIES.items():
        yield Source(f"written replies: {names}", share, items(names, "R"), partial(records.reply, others=others))
    unmarked = [item for item in items("conditions support traps", "R") if not records.MARK.search(item.text)]
    yield Source("written refusals", _WRITTEN_REFUSALS, unmarked, records.reply)
    for names, share in _WRITTEN_QUESTIONS.items():
        yield Source(f"written questions: {names}", share, items(names, "ALUYCS"), records.question)
    for names, share in _WRITTEN_SHORT_ANSWERS.items():
        yield Source(f"written short answers: {names}", share, items(names, "WY"), records.short_answer)
