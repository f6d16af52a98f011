"""What `veridic eval` does with a sheet from `veridic sample`. It runs no model."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from veridic.batch.reading.sources import Source
from veridic.batch.rows import Row
from veridic.cli.terminal import printable, say
from veridic.errors import UsageError
from veridic.eval.own_file import own_rows
from veridic.jobs import JOBS
from veridic.metrics.intervals import Estimate
from veridic.review import checking, gates
from veridic.review.groups import aligned, names_of
from veridic.settings import Settings

_NAMES = {"accuracy": "Verdict accuracy", "krippendorff_alpha": "Krippendorff's alpha"}


def sheet_in(names: Sequence[str], settings: Settings, results: Path | None, by: str | None = None) -> list[Row] | None:
    if len(names) == 1 and Path(names[0]).is_file():
        first = next(iter(Source(names[0], [job.inputs for job in JOBS.values()], settings)), None)
        if first and checking.TIE in first.columns:
            return own_rows(names[0], None, settings)
    if results or by:
        raise UsageError(
            f"{'--results' if results else '--by'} goes with one sheet from `veridic sample`, and no method."
        )
    return None


def show_agreement(
    sheet: Path, rows: list[Row], results: Path | None, specs: list[str], seed: int, by: str | None = None
) -> int:
    floors, found = gates.floors_of(specs, checking.METRICS), checking.agreement_of(sheet, rows, results, seed, by)
    checked = found.metrics["accuracy"].n
    print(printable(f"{found.stored.path} against {checked:,} labels, with 95% intervals"))
    for name, each in found.metrics.items():
        print(f"  {_NAMES[name]:22}{_span(each, '.2f')}")
    print("", *map(printable, aligned([["", "The model", "Corrected for its errors"], *_shares(found)])), sep="\n")
    if found.unlabelled:
        say(f"Warning: {found.unlabelled:,} rows have no label. If the hard ones were skipped, these figures flatter.")
    missed = gates.misses(floors, str(sheet), found.metrics, checking.METRICS)
    for line in missed:
        say(f"Gate failed. {line}")
    return 1 if missed else 0


def _shares(found: checking.Agreement) -> Iterator[list[str]]:
    for group, name in names_of(found.verdicts).items():
        verdicts, shares, indent = found.verdicts[group], found.shares.get(group, {}), "  " * (1 + bool(group.group))
        labels = max((each.n for each in shares.values()), default=0)
        yield [f"{name}: {verdicts.total():,} results, {labels:,} labelled", "", ""]
        for verdict in dict.fromkeys([*found.stored.job.verdicts, *shares, *verdicts]):
            corrected = _span(shares[verdict], ".1%") if verdict in shares else "-"
            yield [indent + verdict, f"{verdicts[verdict] / verdicts.total():.1%}", corrected]


def _span(each: Estimate, style: str) -> str:
    return f"{each.value:{style}} ({each.low:{style}} to {each.high:{style}})"
