"""What `veridic eval` does with a sheet from `veridic sample`. It runs no model."""

from collections.abc import Sequence
from pathlib import Path

from veridic.batch.reading.sources import Source
from veridic.batch.rows import Row
from veridic.cli.terminal import printable, say
from veridic.errors import UsageError
from veridic.eval.own_file import own_rows
from veridic.jobs import JOBS
from veridic.metrics.intervals import Estimate
from veridic.review import checking, gates
from veridic.settings import Settings

_NAMES = {"accuracy": "Verdict accuracy", "krippendorff_alpha": "Krippendorff's alpha"}


def sheet_in(names: Sequence[str], settings: Settings, results: Path | None) -> list[Row] | None:
    if len(names) == 1 and Path(names[0]).is_file():
        first = next(iter(Source(names[0], [job.inputs for job in JOBS.values()], settings)), None)
        if first and checking.TIE in first.columns:
            return own_rows(names[0], None, settings)
    if results:
        raise UsageError("--results goes with one sheet from `veridic sample`, and no method.")
    return None


def show_agreement(sheet: Path, rows: list[Row], results: Path | None, specs: list[str], seed: int) -> int:
    floors, found = gates.floors_of(specs, checking.METRICS), checking.agreement_of(sheet, rows, results, seed)
    checked, total = found.metrics["accuracy"].n, found.verdicts.total()
    print(printable(f"{found.stored.path} against {checked:,} labels, with 95% intervals"))
    for name, each in found.metrics.items():
        print(f"  {_NAMES[name]:22}{_span(each, '.2f')}")
    print(f"\n{f'Of all {total:,} results':24}{'The model':12}Corrected for its errors")
    for verdict in dict.fromkeys([*found.shares, *found.verdicts]):
        corrected = _span(found.shares[verdict], ".1%") if verdict in found.shares else ""
        print(printable(f"  {verdict:22}{found.verdicts[verdict] / total:<12.1%}{corrected}".rstrip()))
    if found.unlabelled:
        say(f"Warning: {found.unlabelled:,} rows have no label. If the hard ones were skipped, these figures flatter.")
    missed = gates.misses(floors, str(sheet), found.metrics, checking.METRICS)
    for line in missed:
        say(f"Gate failed. {line}")
    return 1 if missed else 0


def _span(each: Estimate, style: str) -> str:
    return f"{each.value:{style}} ({each.low:{style}} to {each.high:{style}})"
