"""The shares that results have without labels. Each result adds a count, and a total that it is out of."""

from collections.abc import Callable
from dataclasses import dataclass

from veridic.jobs import Job
from veridic.metrics.classification import NO_VERDICT
from veridic.programs.verify.grounded import NO_CLAIMS
from veridic.types import Result

Counted = tuple[int, int]


@dataclass(frozen=True)
class Measure:
    title: str
    count: Callable[[Result], Counted]
    among: str = "results"
    direction: int = 0  # 1 where more is better, and -1 where it is worse.
    is_fault: bool = False  # A reason or a kind of finding. Only `grounded` looks for them.


def has_fault(result: Result, kind: str) -> bool:
    return result.reason == kind or any(finding.kind == kind for finding in result.findings or ())


def _verdict(name: str) -> Measure:
    direction = {"correct": 1, "answered": 1, "incorrect": -1}.get(name, 0)
    return Measure(name, lambda result: (int((result.verdict or NO_VERDICT) == name), 1), direction=direction)


def _fault(title: str, kind: str, direction: int = -1) -> Measure:
    return Measure(title, lambda result: (int(has_fault(result, kind)), 1), direction=direction, is_fault=True)


def _repair(title: str, kind: str) -> Measure:
    return Measure(
        title,
        lambda result: (int(result.repair == kind), int(result.repair not in (None, "unchanged"))),
        "faulty replies",
    )


def _faithful(result: Result) -> Counted:
    makes_claims = result.verdict in ("correct", "incorrect") and result.reason != "off_topic"
    return int(result.verdict == "correct"), int(makes_claims)


def _claims(result: Result) -> Counted:
    return sum(claim.verdict == "correct" for claim in result.claims or ()), len(result.claims or ())


def _precision(result: Result) -> Counted:
    return sum(citation.supports for citation in result.citations or ()), len(result.citations or ())


def _recall(result: Result) -> Counted:
    if result.citations is None:
        return 0, 0
    return len({citation.claim for citation in result.citations if citation.supports}), len(result.claims or ())


_OF_REPLIES = {
    "faithfulness": Measure("Faithfulness", _faithful, "replies that make claims", 1),
    "claims_supported": Measure("Claims supported", _claims, "claims", 1),
    "contradicted": _fault("With a contradiction", "contradicted"),
    "unsupported": _fault("With an unsupported claim", "unsupported"),
    "answerable": _fault("Needless refusals", "answerable"),
    "unanswerable": _fault("Right refusals", "unanswerable", 0),
    "off_topic": _fault("Off-topic replies", "off_topic"),
    "miscited": _fault("With a wrong citation", "miscited"),
    "citation_precision": Measure("Citation precision", _precision, "citations", 1),
    "citation_recall": Measure("Citation recall", _recall, "claims in replies that cite", 1),
    "repair_replaced": _repair("Repaired by replacing", "replaced"),
    "repair_rewritten": _repair("Repaired by rewriting", "rewritten"),
    "repair_removed": _repair("Repaired by removing", "removed"),
    "repair_nothing_left": _repair("Nothing left after repair", "nothing_left"),
}
_ESCALATED = Measure(
    "Escalated", lambda result: (int(result.decided_by == "chat"), int(bool(result.decided_by))), "verdicts"
)
HEADLINES = ("faithfulness", "answerable", "off_topic")  # A table by group has room for these.


def verdicts_of(job: Job) -> tuple[str, ...]:
    return (*job.labels, NO_VERDICT)


def measures_of(job: Job) -> dict[str, Measure]:
    own = _OF_REPLIES if NO_CLAIMS in job.labels else {}
    return {name: _verdict(name) for name in verdicts_of(job)} | own | {"escalated": _ESCALATED}
