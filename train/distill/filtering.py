"""From traces to the examples that a student learns: those that are right and well formed, in even shares."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from veridic.compiled.row_hashes import row_hash
from veridic.digests import digest
from veridic.eval.benchmarks.base import Row
from veridic.jobs import Job
from veridic.metrics.answers import is_right
from veridic.programs.answer.sqv import is_well_formed
from veridic.train.distill.noise import CONTEXT_KINDS
from veridic.train.distill.recipe import Recipe
from veridic.train.distill.sources import hashes_of
from veridic.train.distill.students import ChatStudent, TrainableStudent
from veridic.train.distill.teachers import Call, is_confident
from veridic.train.hinting import mentions_hint
from veridic.types import Result

_RARE = 0.1  # A group below this share of the largest is too small for the others to be cut down to it.


@dataclass
class Filtered:
    examples: list[Call] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)  # Their hashes.
    kept: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    rare: list[str] = field(default_factory=list)


def filtered(
    traces: Sequence[Result],
    job: Job,
    student: TrainableStudent,
    recipe: Recipe,
    is_aside: Callable[[Row], bool],
    hinted: bool,
) -> Filtered:
    """A file of traces may have some on the rows that were kept aside."""
    found, groups, seen = Filtered(), defaultdict(list), set()
    for trace in traces:
        fault, examples, key = _fault(trace, job, recipe.min_confidence), [], ""
        if not fault:
            row = job.inputs.read(trace.input)
            key, examples = row_hash(row), student.examples(trace, row)
            fault = _fault_in(examples, student, recipe.training.max_length, hinted)
        if not fault and (key in seen or is_aside(trace.input)):
            fault = "a repeat" if key in seen else "kept aside"
        if fault:
            found.dropped[fault] += 1
        else:
            seen.add(key)
            groups[_group(trace)].append((trace, examples))
    largest, verdicts = max(map(len, groups.values()), default=0), Counter[str | None]()
    share = min((len(group) for group in groups.values() if len(group) >= _RARE * largest), default=0)
    for name, group in sorted(groups.items()):
        kept = group[:share] if recipe.balance else group
        found.kept[name] = len(kept)
        found.dropped["beyond an even share"] += len(group) - len(kept)
        found.rows += [key for trace, _ in kept for key in hashes_of(trace.input, job)]
        verdicts.update(trace.verdict for trace, _ in kept)
        found.examples += {digest(call.model_dump()): call for _, examples in kept for call in examples}.values()
    found.rare = [
        verdict for verdict in job.verdicts if verdicts[verdict] < _RARE * max(found.kept.values(), default=0)
    ]
    found.dropped = +found.dropped
    return found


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


def _fault_in(examples: Sequence[Call], student: TrainableStudent, max_length: int, hinted: bool) -> str | None:
    if not examples:
        return "with nothing for this student's stages"
    for call in examples:
        signature = student.signatures[call.name]
        needed = signature.output_fields if isinstance(student, ChatStudent) else ()  # A reader can do with a verdict.
        if not all(call.outputs.get(name) for name in needed) or (
            "think" in call.outputs and not is_well_formed(call.outputs["think"], signature.instructions)
        ):
            return "not well formed"
        if hinted and mentions_hint(call.outputs):
            return "mentioning the hint"
        if not student.fits(call, max_length):
            return "longer than --max-length or the student's window"
    return None
