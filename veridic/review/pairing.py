"""Which result of one run is about the same row as which of another."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from veridic.digests import digest
from veridic.errors import RowError
from veridic.jobs import Job
from veridic.review.groups import as_text
from veridic.types import Result

# Where an id or a question repeats, the rows that have more of their inputs in common are paired first.
_LIKENESSES = (
    ("subject", "history", "evidence", "answer"),
    ("subject", "history", "evidence"),
    ("subject", "evidence"),
    ("subject", "history"),
    ("subject",),
    (),
)

Traits = dict[str, str | None]


@dataclass
class Pairing:
    partners: dict[int, int] = field(
        default_factory=dict
    )  # For a result's place in the later run, that in the earlier.
    by_id: int = 0
    reworded: int = 0  # Pairs of one id whose questions differ.
    guessed: int = 0  # Pairs among repeats that only their order told apart.


def paired(before: Sequence[Result], after: Sequence[Result], job: Job) -> Pairing:
    """By id, and what that leaves by question. A pair always has one target."""
    waiting, pairing = [dict(enumerate(_traits(each, job) for each in run)) for run in (before, after)], Pairing()
    for basis in ("id", "subject"):
        for likeness in _LIKENESSES:
            buckets: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for side, run in enumerate(waiting):
                for place, traits in run.items():
                    if traits[basis] is not None:
                        buckets[tuple(traits[name] for name in (basis, "target", *likeness))][side].append(place)
            for earlier, later in buckets.values():
                is_guess = likeness != _LIKENESSES[0] and len(earlier) + len(later) > 2
                for old, new in zip(earlier, later, strict=False):
                    pairing.partners[new] = old
                    pairing.reworded += waiting[0].pop(old)["subject"] != waiting[1].pop(new)["subject"]
                    pairing.by_id += basis == "id"
                    pairing.guessed += is_guess
    return pairing


def _traits(result: Result, job: Job) -> Traits:
    """A row is about its question, or else about its context or text."""
    fields = result.fields
    try:
        given = job.inputs.read(fields).model_dump()
    except RowError:
        given = fields
    evidence = given.get(job.decision.evidence)
    subject = " ".join(as_text(given.get("question") or "").casefold().split()) or (evidence and digest(evidence))
    traits = {name: digest(given.get(name)) for name in ("history", "answer")}
    return traits | {
        "id": _own_id(result),
        "target": result.target,
        "subject": subject or None,
        "evidence": digest(evidence),
    }


def _own_id(result: Result) -> str | None:
    """A row that had no id was given its number, which says nothing of a file in another order."""
    is_number = isinstance(result.id, int) and result.fields.get("id") in (None, "")
    return None if is_number or result.id is None else as_text(result.id).strip()
