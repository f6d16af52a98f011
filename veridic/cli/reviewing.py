"""The commands with which a person goes through results: `report`, `compare` and `sample`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from veridic.cli.options import By, Force
from veridic.cli.terminal import say

Results = Annotated[Path, Argument(metavar="RESULTS", help="What answer, verify or stance wrote with -o.")]


def report(
    results: Results,
    output: Annotated[Path | None, Option("-o", "--output", metavar="FILE", help="Default: RESULTS as .html.")] = None,
    by: By = None,
    force: Force = False,
) -> int:
    """Write the results as one HTML page, which works offline."""
    from veridic.review.browsing import write_browser
    from veridic.review.stored import Stored

    stored = Stored(results)
    write_browser(stored, output := _apart(output or results.with_suffix(".html"), *stored.files), by, force)
    print(output)
    return 0


def compare(
    before: Annotated[Path, Argument(metavar="BEFORE", help="What a job wrote with -o for the earlier version.")],
    after: Annotated[Path, Argument(metavar="AFTER", help="The same for the later one.")],
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="The page. Default: BEFORE-vs-AFTER.html, by AFTER.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the comparison as JSON.")] = False,
    by: By = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            metavar="GATE",
            help="Exit with status 1 on worse, changed, error or unpaired[:SHARE], or regression[:NAME]. Repeats.",
        ),
    ] = None,
    force: Force = False,
) -> int:
    """Compare two runs on the same questions, without labels, and set their replies side by side."""
    from veridic.cli.comparing import run_compare
    from veridic.review.stored import Stored

    old, new = Stored(before), Stored(after)
    output = _apart(output or after.with_name(f"{before.stem}-vs-{after.stem}.html"), *old.files, *new.files)
    return run_compare(old, new, by, output, as_json, fail_on or [], force)


def sample(
    results: Results,
    count: Annotated[int, Option("-n", min=1, metavar="N", help="How many results to draw.")] = 100,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="SHEET", help="CSV, xlsx or JSON Lines. Default: beside RESULTS.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Another gives another sample.")] = 0,
    force: Force = False,
) -> int:
    """Write a random sheet of the results, without their verdicts, for a person to label."""
    from veridic.review.checking import write_sample
    from veridic.review.stored import Stored

    stored = Stored(results)
    output = output or results.with_name(f"{results.stem}-sample{'.xlsx' if results.suffix == '.xlsx' else '.csv'}")
    drawn = write_sample(stored, count, _apart(output, *stored.files), seed, force)
    say(f"Drew {drawn:,} rows. Put one of {', '.join(stored.job.labels)} under `label`, then: veridic eval {output}")
    print(output)
    return 0


def _apart(output: Path, *read: Path) -> Path:
    from veridic.files import require_apart

    for each in read:
        require_apart(each, output)
    return output
