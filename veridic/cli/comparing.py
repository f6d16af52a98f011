"""What `veridic compare` prints, and its gates."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from veridic.batch.results import to_json
from veridic.cli.terminal import printable, say
from veridic.errors import UsageError
from veridic.jobs import Job
from veridic.review.browsing import write_comparison
from veridic.review.comparing import RANKS, Comparison, Pair, comparison_of
from veridic.review.gates import beyond, ceilings_of
from veridic.review.groups import MOST_LINES, aligned, as_text, names_of, shortened
from veridic.review.measures import has_fault, measures_of
from veridic.review.pages import require_page
from veridic.review.stored import Stored
from veridic.types import Result

REGRESSION = "regression"
_MOST_ROWS = 20


def run_compare(
    before: Stored, after: Stored, by: str | None, output: Path, as_json: bool, specs: Sequence[str], force: bool
) -> int:
    ceilings, watched = _gates(specs, after.job)
    if not force:
        require_page(output)
    found, pairs = comparison_of(before, after, by)
    write_comparison(found, pairs, (before.path.name, after.path.name), output)
    print(to_json(found) if as_json else "\n".join(map(printable, _lines(found, pairs, after.job))))
    unpaired = len(pairs) - found.pairs
    counts = {"worse": len(found.worse), "changed": len(found.worse + found.better + found.changed)}
    failed = [
        *beyond(_only(ceilings, "worse", "changed"), counts, found.pairs - len(found.errors), "compared pairs"),
        *beyond(_only(ceilings, "error"), {"error": len(found.errors)}, found.pairs, "pairs"),
        *beyond(_only(ceilings, "unpaired"), {"unpaired": unpaired}, len(pairs), "rows"),
        *_regressions(found, watched),
    ]
    for line in [*(f"Warning: {each}" for each in found.warnings), f"Side by side: {output}"]:
        say(line)
    for line in failed:
        say(f"Gate failed. {line}")
    return 1 if failed else 0


def _only(ceilings: dict[str, float], *names: str) -> dict[str, float]:
    return {name: most for name, most in ceilings.items() if name in names}


def _gates(specs: Sequence[str], job: Job) -> tuple[dict[str, float], list[str]]:
    """The ceilings, and the shares that must not regress, among which a blank is any."""
    parts = [[part.strip() for part in spec.partition(":")] for spec in specs]
    watched = [share.replace("-", "_") for name, _, share in parts if name == REGRESSION]
    others = [spec for spec, (name, _, _) in zip(specs, parts, strict=True) if name != REGRESSION]
    ceilings = ceilings_of(others, ["worse", REGRESSION, "changed", "error", "unpaired"])
    if (watched or "worse" in ceilings) and not RANKS.keys() & job.verdicts:
        raise UsageError(f"No verdict of {job.name} is worse than another, so that gate could never fail. Use changed.")
    known = [name for name, measure in measures_of(job).items() if measure.direction]
    if unknown := [name for name in watched if name and name not in known]:
        raise UsageError(f"--fail-on {REGRESSION}:{unknown[0]}: name a share. Choose from: {', '.join(known)}.")
    return ceilings, watched


def _regressions(found: Comparison, watched: Sequence[str]) -> Iterator[str]:
    """Of all rows: among many groups, one would fall by chance."""
    whole = {each.name: each for each in found.shares if each.group is None and each.difference}
    for name in watched:
        if name and name not in whole:
            yield f"{name} was not measured in both runs."
    for name, each in whole.items():
        if each.trend == "worse" and (name in watched or "" in watched):
            yield f"{name} went from {each.before:.1%} to {each.after:.1%}, which is beyond chance."


def _lines(found: Comparison, pairs: Sequence[Pair], job: Job) -> Iterator[str]:
    yield from found.outline()
    header, groups, lines = ["", "before", "after", "points", "95% interval", ""], found.by_group(), []
    for group, name in names_of(groups).items():
        indent = "  " * (len(groups) > 1) * (1 + bool(group.group))
        lines += [[name, *[""] * 5]] * (len(groups) > 1)
        lines += [[indent + each.name, *each.cells(), each.trend or ""] for each in groups[group]]
    yield from ["", *aligned([header, *lines[:MOST_LINES]]), *_more(lines[MOST_LINES:])]
    for change in ("worse", "better", "changed"):
        if rows := [_row(each, job) for each in pairs if each.change == change]:
            yield from ["", change.title(), *aligned(rows[:_MOST_ROWS]), *_more(rows[_MOST_ROWS:])]


def _row(pair: Pair, job: Job) -> list[str]:
    assert pair.before and pair.after
    fields = pair.after.fields
    about = next(filter(None, map(fields.get, ("question", "answer", job.decision.evidence))), "")
    target = [shortened(pair.after.target)] if pair.after.target else []
    moved = f"{_outcome(pair.before)} → {_outcome(pair.after)}"
    return [f"  {shortened(as_text(pair.after.id))}", *target, moved, shortened(as_text(about), 60)]


def _outcome(result: Result) -> str:
    detail = result.reason or result.answer or "miscited" * has_fault(result, "miscited")
    return f"{result.verdict} ({shortened(detail, 20)})" if detail else str(result.verdict)


def _more(rest: Sequence[Any]) -> list[str]:
    return [f"  and {len(rest):,} more, which the page and --json have"] * bool(rest)
