"""What the reader learns from. A number is how often the whole mixture uses each row. The model card has the terms."""

import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, pairwise
from pathlib import Path
from random import Random
from typing import Any

from veridic.errors import UsageError
from veridic.train.reader import claims, garbling, listings, questions, records, stances
from veridic.train.reader.claims import Row, balanced, by_context
from veridic.train.reader.examples import Example

_CLAIMS = {
    **{"ragtruth": 4, "ragbench": 1.2, "hallurag": 1, "mtrag_human": 1, "lfqa": 0.6, "q2": 1},
    **{"bump": 1.5, "cliff": 2, "xsumfaith": 1, "defacto": 1.2, "summedits": 0.6, "summeval": 2, "dialsummeval": 1},
    **{"wice_dev_split": 6, "musique_hard_dev_split": 3, "factcg_cg2c_doc": 2, "factcheck_gpt": 1.5, "scifact": 1},
    **{"anli": 1, "control": 0.7, "rte": 0.7, "infotabs": 0.4, "tabfact": 0.5},
}
_SENTENCES = {"lfqa": 1, "diasumfact": 2, "infotabs": 0.6}  # Several on one context make one reply.
_SHORT_CLAIMS = {"foolmetwice": 1.5, "fever": 0.6, "fever_symmetric": 1}  # Several, with their passages, make one.
_CLOSED = {"anli": 0.3, "infotabs": 0.2, "fever": 0.1, "fever_symmetric": 1.5}  # As questions of yes or no.
_GARBLED = {"newsqa": 6, "squad_train": 0.8, "repliqa": 1.5}
# For `answer`, and as short answers for `verify`.
_QUESTIONS = {
    **{"squad_train": (1, 0.2), "squadshifts": (0.9, 0.2), "squad2_train": (2.5, 0.5)},
    **{"nq_open_oracle": (2.5, 0.4), "nq_unanswerable": (0.8, 0.2), "qed": (1, 0), "tydiqa_en": (1, 0.2)},
    **{"newsqa": (0.7, 0.1), "mlqa_en": (1, 0), "sciq": (0.8, 0.2), "fairytaleqa": (0.3, 0), "covidqa": (0.3, 0)},
    **{"mrqa_ood": (1, 0), "ace_whqa": (1, 0.3), "several": (2, 0), "boolq": (1.5, 0.6)},
}
_WHOLE_QUESTIONS = {  # Their answers need more than their own sentence.
    **{"musique_dev_split": (4, 4), "musique": (3, 3), "2wiki": (3, 2), "drop": (0.6, 0.3), "ropes": (0.4, 0.2)},
    **{"tatqa": (1.3, 0.4), "quoref": (0.8, 0.3)},
}
_OPTIONS = {
    **{"nyu_crowd_mc": (0.8, 0.2), "dream": (0.6, 0.2), "mctest": (0.3, 0), "quail": (0.4, 0.1)},
    **{"multirc": (0.3, 0.3), "faitheval_dev_split": (5, 1)},
}
_RELEVANCE = {"ragtruth": 0.6, "hallurag": 0.3, "ragbench": 0.3}
_STANCES = {"vast_train": 2, "perspectrum": 0.3, "ibm_argkp": 0.3, "ibm_claim_stance": 0.7, "ukp_argmin": 0.3}
_STANCES |= {"covid19_stance": 2}
_POSTS = 2.5
_WRITTEN_REPLIES = {
    "overviews listings": 10,
    "cited summaries": 7,
    "conditions scopes": 7,
    "policies support traps": 4,
    "prose retrieved structured": 5,
}
_WRITTEN_QUESTIONS = {
    "lookups snippets options scopes": (3.5, 2),
    "questions retrieved structured prose support traps conditions": (2.5, 0.7),
}
_LISTINGS = 3500


@dataclass(frozen=True)
class Source:
    """`rows` keep their order from one round to the next. `examples` makes those of a row."""

    name: str
    passes: float
    rows: Sequence[Any]
    examples: Callable[[Any, Random], Iterable[Example | None]]


Public = Callable[[str], list[Row]]


def _shuffled(rows: Iterable[Any]) -> list[Any]:
    Random(0).shuffle(listed := list(rows))
    return listed


def _public(folder: Path, name: str) -> list[Row]:
    if not (path := folder / f"{name}.jsonl.gz").exists():
        raise UsageError(f"There is no {path}. docs/training.md lists the public sets, and the form of their rows.")
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        rows, can_be_cut = map(json.loads, lines), ("evidence", "answers", "text")
        return _shuffled(
            r for r in rows if any(map(r.get, can_be_cut)) or len(str(r["context"])) < claims.LONGEST_CONTEXT
        )


def sources(folder: Path) -> list[Source]:
    public = cache(partial(_public, folder))
    sides = [_siding(name, passes, public(name)) for name, passes in _STANCES.items()]
    every = [*_verifying(public), *_answering(public), *sides, *chain(*written().values())]
    return [source for source in every if source.passes]


def _verifying(public: Public) -> Iterator[Source]:
    for name, passes in _CLAIMS.items():
        yield Source(name, passes, balanced(public(name)), claims.alone)
    for name, passes in _SENTENCES.items():
        yield Source(f"{name}, joined", passes, _shuffled(by_context(public(name), 3)), claims.in_one_reply)
    for name, passes in _SHORT_CLAIMS.items():
        rows = public(name)
        groups = [rows[n : n + 3] for n in range(0, len(rows), 3)]
        yield Source(f"{name}, joined", passes, groups, claims.each_with_its_passage)
    for name, passes in _GARBLED.items():
        stories = list(dict.fromkeys(row["context"][:4000] for row in public(name)))
        yield Source(f"{name}, garbled", passes, stories, garbling.summary)
    notes = sorted({row["context"][:500] for row in public("squadshifts") if " I " in row["context"]})
    yield Source("listings by code", 1, range(_LISTINGS), partial(listings.listing, notes=notes))


def _answering(public: Public) -> Iterator[Source]:
    for name, (asking, checking) in (_QUESTIONS | _WHOLE_QUESTIONS).items():
        made = questions.Questions(rows := public(name), local=name in _QUESTIONS)
        # DROP computes its numbers, which the context may hold by chance. Quoref's lists are in `several`.
        counts, lists = (lambda row: row["answers"][0][:1].isdigit()), (lambda row: len(row["answers"]) > 1)
        unfit = {"drop": counts, "quoref": lists}.get(name, lambda row: False)
        yield Source(f"{name}, asked", asking, [row for row in rows if not unfit(row)], made.asked)
        yield Source(f"{name}, short answers", checking, rows[::-1], made.checked)
    for name, (asking, checking) in _OPTIONS.items():
        yield Source(f"{name}, asked", asking, public(name), questions.multiple_choice)
        yield Source(f"{name}, short answers", checking, public(name)[::-1], questions.option)
    for name, passes in _CLOSED.items():
        by_claim = defaultdict[str, list[Row]](list)
        for row in public(name)[::-1]:
            by_claim[row["claim"]].append(row)
        groups = [[row] for row in public(name)[::-1]]
        if name == "fever_symmetric":  # Each claim has a passage for it, and one against.
            groups = _shuffled([*groups[::4], *by_claim.values()])
        yield Source(f"{name}, asked", passes, groups, claims.closed_question)
    for name, passes in _RELEVANCE.items():
        rows = [row for row in public(name) if row.get("question") and row["label"] and len(row["claim"]) > 200]
        yield Source(f"{name}, relevance", passes, list(pairwise(rows)), claims.relevance)


def _siding(name: str, passes: float, rows: list[Row]) -> Source:
    """Nine in ten of VAST's neutral rows pair a post with a topic from elsewhere."""
    rows, is_off_topic = [row for row in rows if not stances.is_held_out(row)], name == "vast_train" or None
    return Source(name, passes, rows, partial(stances.stance, others=rows, neutral_is_off_topic=is_off_topic))


def written() -> dict[str, list[Source]]:
    """The sources that ship, by job."""

    def items(names: str, kinds: str) -> list[records.Item]:
        return _shuffled(records.items(*names.split(), kinds=kinds))

    def passages(names: str, longest: int) -> list[str]:
        return sorted({each for item in items(names, "R") for each in item.passages if len(each) < longest})

    reply = partial(records.reply, others=passages("support traps", 300))
    question = partial(records.question, others=passages("prose cited", 900))
    replies = [Source(f"written replies: {each}", n, items(each, "R"), reply) for each, n in _WRITTEN_REPLIES.items()]
    asked = []
    for names, (asking, checking) in _WRITTEN_QUESTIONS.items():
        asked.append(Source(f"written questions: {names}", asking, items(names, "ACLMOSUVWY"), question))
        replies.append(Source(f"written short answers: {names}", checking, items(names, "AMOWY"), records.short_answer))
    return {
        "verify": replies,
        "answer": asked,
        "stance": [_siding("written posts", _POSTS, _shuffled(stances.posts()))],
    }
