"""From traces to the examples that a student learns: those that are right and well formed, in even shares."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from veridic.compiled.artifact import row_hash
from veridic.digests import digest
from veridic.jobs import Job
from veridic.metrics.answers import is_right
from veridic.programs.answer.sqv import is_well_formed
from veridic.train.distill.noise import CONTEXT_KINDS
from veridic.train.distill.recipe import Recipe
from veridic.train.distill.sources import evidence_of
from veridic.train.distill.students import Pupil
from veridic.train.distill.teachers import Call
from veridic.types import Result

_RARE = 0.1  # Of the largest group. Cutting all to a group below this would leave too little.
_HINT = re.compile(r"\bhint", re.IGNORECASE)


@dataclass
class Filtered:
    examples: list[Call] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)  # Their hashes.
    kept: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    rare: list[str] = field(default_factory=list)


def filtered(
    traces: Sequence[Result], job: Job, pupil: Pupil, recipe: Recipe, aside: Collection[frozenset[str]]
) -> Filtered:
    """`aside` holds the evidence of the rows kept aside, on which a file of traces may have some too."""
    found, groups, seen = Filtered(), defaultdict(list), set()
    for trace in traces:
        fault, lessons, key = _fault(trace, job, recipe.min_confidence), [], ""
        if not fault:
            row = job.inputs.read(trace.input)
            key, lessons = row_hash(row), pupil.lessons(trace, row)
            fault = _fault_in(lessons, pupil, recipe.training.max_length)
        if not fault and (key in seen or evidence_of(trace.input, job) in aside):
            fault = "a repeat" if key in seen else "kept aside"
        if fault:
            found.dropped[fault] += 1
        else:
            seen.add(key)
            groups[_group(trace)].append((key, lessons))
    largest = max(map(len, groups.values()), default=0)
    share = min((len(group) for group in groups.values() if len(group) >= _RARE * largest), default=0)
    for name, group in sorted(groups.items()):
        kept = group[:share] if recipe.balance else group
        found.kept[name] = len(kept)
        found.dropped["beyond an even share"] += len(group) - len(kept)
        found.rows += [key for key, _ in kept]
        found.examples += {digest(call.model_dump()): call for _, lessons in kept for call in lessons}.values()
    verdicts = Counter(trace.verdict for trace in traces if not _fault(trace, job, recipe.min_confidence))
    found.rare = [verdict for verdict in job.verdicts if verdicts[verdict] < _RARE * largest]
    found.dropped = +found.dropped
    return found


def is_confident(trace: Result, least: float) -> bool:
    own = (trace.scores or {}).get(str(trace.verdict), 0.0)
    return (own if trace.confidence is None else trace.confidence) >= least


def _group(trace: Result) -> str:
    groups = trace.input.get("groups")
    kind = groups.get("kind") if isinstance(groups, dict) else None
    return str(kind if kind in CONTEXT_KINDS and trace.answer else "clean" if trace.answer else trace.verdict)


def _fault(trace: Result, job: Job, least: float) -> str | None:
    if trace.error or trace.verdict not in job.verdicts:
        return "without a verdict"
    if trace.input.get("label"):
        return None if is_right(trace.input, trace.verdict, trace.answer) else "wrong"
    return None if is_confident(trace, least) else "unlabelled and below --min-confidence"


def _fault_in(lessons: Sequence[Call], pupil: Pupil, max_length: int) -> str | None:
    if not lessons:
        return "with nothing for this student's stages"
    for call in lessons:
        signature = pupil.signatures[call.name]
        if not all(call.outputs.get(name) for name in signature.output_fields) or (
            "think" in call.outputs and not is_well_formed(call.outputs["think"], signature.instructions)
        ):
            return "not well formed"
        if _HINT.search(str(call.outputs)) and not _HINT.search(str(call.inputs)):
            return "mentioning the hint"
        if not pupil.fits(call, max_length):
            return "longer than --max-length or the student's window"
    return None
