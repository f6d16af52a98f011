"""How well `verify` tells needless refusals and off-topic replies: python -m benchmarks.refusals

The labels follow from how the rows are built, on the questions of `squad-noisy` and `nq`.
"""

from collections.abc import Iterator
from itertools import cycle, islice, pairwise

from benchmarks.rates import DATA, measure
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.inputs import passages_of
from veridic.metrics.answers import string_match
from veridic.programs.verify.grounded import NO_CLAIMS, SHORT_WORDS
from veridic.text.lines import lines_of
from veridic.text.spans import Span
from veridic.text.words import stems
from veridic.types import Result

REFUSALS = (  # Model-written.
    "I don't know.",
    "Sorry, I couldn't find that in the documents I have.",
    "The provided context does not contain enough information to answer this question.",
    "Unable to answer based on the given passages.",
    "I'm afraid I can't help with that one. Is there anything else you'd like to know?",
    "That isn't covered in my sources.",
    "No relevant information was found. Please try rephrasing your question.",
)


def is_answerable(row: Row) -> bool:
    """Passages that conflict have answers. Those of `nq` are taken to have none unless they hold the gold one."""
    return row["label"] != "unanswerable" and row["groups"].get("answer_in_context") != "no"


def replies(row: Row) -> tuple[Span, Span] | None:
    """The sentence that answers, and another of its passage. Both are too long to count as short answers."""
    lines = [each for each in lines_of(passages_of(row["context"])) if len(each.text.split()) > SHORT_WORDS]
    holding = [each for each in lines if string_match(each.text, row.get("reference", []))]
    best = max(holding, key=lambda each: len(each.stems & stems(row["question"])), default=None)
    others = [each for each in lines if best and each.passage == best.passage and each not in holding]
    return (best, others[len(others) // 2]) if best and others else None


def rows(split: str, count: int) -> Iterator[Row]:
    for name in ("squad-noisy", "nq"):
        source = BENCHMARKS[name].rows(split, DATA)
        for kind, wanted in (("needless refusal", True), ("right refusal", False)):
            chosen = islice((row for row in source if is_answerable(row) == wanted), count)
            for row, refusal in zip(chosen, cycle(REFUSALS)):
                golds = row.get("reference") or row.get("rivals") if wanted else None
                asked = {"question": row["question"], "context": row["context"], "golds": golds}
                yield asked | {"kind": kind, "source": name, "answer": refusal}
        answered = list(islice(((row, pair) for row in source if (pair := replies(row))), count + 1))
        for (row, (answering, beside)), (other, (elsewhere, _)) in pairwise(answered):
            kinds = {
                "on topic": (row, answering),
                "another fact": (row, beside),
                "another question": (other, elsewhere),
            }
            for kind, (owner, line) in kinds.items():
                context = [owner["context"][line.passage]]
                yield {
                    "kind": kind,
                    "source": name,
                    "question": row["question"],
                    "answer": line.text,
                    "context": context,
                }


def outcomes(result: Result) -> dict[str, float | None]:
    if "refusal" not in result.input["kind"]:
        return {"off_topic": result.reason == "off_topic", "incorrect for any reason": result.verdict == "incorrect"}
    golds, missed = result.input["golds"], result.supported_answer
    return {
        NO_CLAIMS: result.verdict == NO_CLAIMS,
        "answerable": result.reason == "answerable",
        "unanswerable": result.reason == "unanswerable",
        "the missed answer is the gold one": string_match(missed, golds) if golds and missed else None,
    }


if __name__ == "__main__":
    measure("refusals", rows, 20, outcomes)
