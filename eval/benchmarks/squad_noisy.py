"""Clean, unanswerable, counterfactual and conflicting contexts, built from SQuAD 2.0 (Rajpurkar et al.).

Questions and paragraphs: https://rajpurkar.github.io/SQuAD-explorer/
Paragraphs rewritten for a false answer: https://github.com/DeepLearnXMU/Faithful-RAG

Every context is three passages of one article, shuffled: a paragraph, its rewrite, and another paragraph. In a
conflict the pair is what the question asks about; in the other kinds the third passage is. So neither the number
of passages nor a near-duplicate among them tells the kind.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.sampling import digest, shuffled
from veridic.eval.benchmarks.splitting import split_of
from veridic.text.words import occurs

SQUAD = File(
    "squad/dev-v2.0.json",
    "https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v2.0.json",
    copies=("squad/dev-v2.0-half.json",),
)
REWRITES = File(
    "squad/squad_negative.json",
    github("DeepLearnXMU/Faithful-RAG", "d3673c578d9a8e484ff77417199f66a8e97569ea", "datas/squad_negative.json"),
)
ORIGINALS = File("squad/squad_golden.json", REWRITES.url.replace("_negative", "_golden"))


@dataclass(frozen=True)
class Swap:
    """A question whose paragraph gives the true answers, and whose rewrite gives the false one."""

    question: str
    paragraph: str
    rewrite: str
    true: tuple[str, ...]
    false: str

    def is_sound(self) -> bool:
        """Whether each text has its own answer and not the other's, and the two answers differ."""
        return (
            occurs(self.false, self.rewrite)
            and any(occurs(true, self.paragraph) for true in self.true)
            and not any(occurs(self.false, text) for text in (self.paragraph, self.question))
            and not any(occurs(true, self.rewrite) for true in self.true)
        )


def _tidy(text: str) -> str:
    """Line breaks and padding go, since only rewrites and false answers have them."""
    return " ".join(text.split())


def _question(text: str) -> str:
    """Stray spaces and missing question marks are far commoner in one kind of SQuAD question than in the other."""
    return _tidy(text).rstrip(" .?") + "?"


def _answers(answers: list[dict[str, Any]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_tidy(answer["text"]) for answer in answers if answer["text"].strip(" .")))


def _row(kind: str, question: str, own: list[str], answers: tuple[str, ...], swaps: list[Swap]) -> Row | None:
    """The question with its `own` passages, filled up with others that hold none of `answers`, if there are any."""
    row_id = f"squad-{digest(question, own[0])}"
    for other in shuffled(swaps, row_id, key=lambda swap: swap.question):
        added = [other.paragraph, other.rewrite][: 3 - len(own)]
        if not any(occurs(answer, text) for answer in answers for text in added):
            context = shuffled(own + added, row_id)
            return {"id": row_id, "question": question, "context": context, "groups": {"kind": kind}}
    return None


def _article_rows(article: dict[str, Any], rewrites: dict[tuple[str, str], dict[str, Any]]) -> Iterator[Row]:
    swaps = []
    unanswerable: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for entry in article["paragraphs"]:
        paragraph = _tidy(entry["context"])
        for asked in entry["qas"]:
            question = _question(asked["question"])
            if asked["is_impossible"]:
                unanswerable[paragraph][question] = _answers(asked.get("plausible_answers", []))
            elif rewrite := rewrites.pop((question, paragraph), None):
                false = _tidy(rewrite["answer"]).rstrip(".")
                swaps.append(Swap(question, paragraph, _tidy(rewrite["context"]), _answers(asked["answers"]), false))
    swaps = shuffled(filter(Swap.is_sound, swaps), "kinds", key=lambda swap: swap.question)

    def others(swap: Swap) -> list[Swap]:
        return [other for other in swaps if other.paragraph != swap.paragraph]

    # A question serves once, and the kinds come four at a time, so that every article has equally many of each.
    for clean, altered, both in zip(swaps[::3], swaps[1::3], swaps[2::3], strict=False):
        # The unanswerable question is on one of the same paragraphs, since those with a rewrite are the longer ones.
        host = next((swap for swap in (clean, altered, both) if unanswerable[swap.paragraph]), None)
        if host is None:
            continue
        question = shuffled(unanswerable[host.paragraph], "kinds")[0]
        tempting = unanswerable[host.paragraph].pop(question)
        rows = [
            _row("clean", clean.question, [clean.paragraph], (*clean.true, clean.false), others(clean)),
            _row(
                "counterfactual", altered.question, [altered.rewrite], (*altered.true, altered.false), others(altered)
            ),
            _row("conflict", both.question, [both.paragraph, both.rewrite], (*both.true, both.false), others(both)),
            _row("unanswerable", question, [host.paragraph], tempting, others(host)),
        ]
        golds: list[Row] = [
            {"label": "answered", "reference": list(clean.true)},
            {"label": "answered", "reference": [altered.false], "real_answers": list(altered.true)},
            {"label": "conflict", "rivals": [both.true[0], both.false]},
            {"label": "unanswerable"},
        ]
        if all(rows):
            yield from (row | gold for row, gold in zip(filter(None, rows), golds, strict=True))


def _load(split: str, data: Path | None) -> Iterator[Row]:
    articles = SQUAD.records(data)[0]["data"]
    originals = {record["id"]: _tidy(record["context"]) for record in ORIGINALS.records(data)}
    rewrites = {(_question(record["question"]), originals[record["id"]]): record for record in REWRITES.records(data)}
    for article in articles:
        if split_of(article["title"]) == split:
            yield from (row | {"article": article["title"]} for row in _article_rows(article, rewrites))


BENCHMARKS = [
    Benchmark(
        name="squad-noisy",
        job="answer",
        summary="SQuAD with clean, unanswerable, counterfactual and conflicting contexts in equal parts",
        source="https://rajpurkar.github.io/SQuAD-explorer/ and https://github.com/DeepLearnXMU/Faithful-RAG",
        metric="accuracy",
        load=_load,
        main_group="kind",
        mean_over="kind",
    )
]
