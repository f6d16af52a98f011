"""`veridic eval`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from veridic.cli.options import MODEL_FLAGS, Data, Force, MaxErrors, with_flags


@with_flags(model=MODEL_FLAGS)
def evaluate(
    names: Annotated[
        list[str] | None,
        Argument(metavar="[BENCHMARK|FILE]...", help="Benchmarks, or your own labelled files. Default: sample."),
    ] = None,
    listing: Annotated[bool, Option("--list", help="Show the benchmarks, methods and papers.")] = False,
    methods: Annotated[list[str] | None, Option("--method", metavar="NAME", help="A contender. Repeats.")] = None,
    specs: Annotated[
        list[str] | None,
        Option("--system", metavar="NAME=SPEC", help="A contender with its own options: big=method=cot,model=M."),
    ] = None,
    paper: Annotated[str | None, Option(metavar="NAME", help="Run a paper's whole table.")] = None,
    compare: Annotated[bool, Option("--compare", help="The arguments are stored runs: set them side by side.")] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="RUN", help="The run's folder. Default: one under runs/.")
    ] = None,
    data: Data = None,
    split: Annotated[str, Option(metavar="NAME", help="dev or test.")] = "test",
    limit: Annotated[int | None, Option(min=1, metavar="N", help="A stratified sample of N rows.")] = None,
    repeats: Annotated[int | None, Option(min=1, metavar="N", help="Run each row N times, and average.")] = None,
    job: Annotated[str | None, Option(metavar="NAME", help="Of your own file or `sample`, if unclear.")] = None,
    trajectory: Annotated[
        bool | None, Option("--trajectory/--no-trajectory", help="Check the reasoning with an entailment model.")
    ] = None,
    floors: Annotated[
        list[str] | None, Option("--min", metavar="METRIC=VALUE", help="Exit with status 1 below this. Repeats.")
    ] = None,
    results: Annotated[
        Path | None, Option(metavar="FILE", help="What a sheet from `veridic sample` was drawn from, if it moved.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give such a sheet's shares for each of its values.")
    ] = None,
    max_errors: MaxErrors = 0.0,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the calls that the run would take.")] = False,
    force: Force = False,
    **flags: dict[str, Any],
) -> int:
    """Benchmark methods and models, with intervals, baselines and paired tests."""
    from veridic.batch.reporter import Reporter
    from veridic.cli import agreement
    from veridic.cli.display import say_troubles
    from veridic.cli.evaluation_output import show_calls, show_catalog, show_evaluation
    from veridic.cli.terminal import progress_bar, say
    from veridic.errors import UsageError
    from veridic.eval.pipeline import compare_runs, floors_for, run_plan
    from veridic.eval.plan import Request, Selection, plan_of
    from veridic.settings import Settings

    if listing:
        return show_catalog()
    if compare:
        return show_evaluation(compare_runs(list(map(Path, names or [])), output, floors or [], force), max_errors)
    settings = Settings.checked(**flags["model"])
    names_a_system = any([methods, specs, settings.program, settings.model, settings.adapter, settings.base_url])
    if rows := agreement.sheet_in([] if names_a_system else names or [], settings, results):
        sheet = Path(str(names and names[0]))
        return agreement.show_agreement(sheet, rows, results, floors or [], settings.seed or 0, by)
    if by:
        raise UsageError("--by is for a sheet from `veridic sample`. For scores by group, give the rows `groups`.")
    selection = Selection(split, data, limit, flags["model"].get("seed", 0), repeats or 1)
    request = Request(
        names or [], methods or [], specs or [], paper, job, selection, repeats, trajectory, flags["model"]
    )
    plan = plan_of(request)
    least = floors_for(plan, floors or [])
    if dry_run:
        return show_calls(plan.trials)
    return show_evaluation(run_plan(plan, least, output, force, Reporter(say, progress_bar, say_troubles)), max_errors)
