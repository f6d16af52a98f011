"""What `veridic eval` prints. Each function returns the exit status."""

from collections.abc import Sequence

from rich.console import Console

from veridic.cli.terminal import printable, say
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.papers import PAPERS
from veridic.eval.pipeline import Evaluation
from veridic.eval.plan import RETRIEVAL, SAMPLE, Trial
from veridic.eval.tables import print_tables
from veridic.jobs import JOBS


def show_catalog() -> int:
    for job in JOBS.values():
        print(f"{job.name}: benchmarks")
        for benchmark in BENCHMARKS.values():
            if benchmark.job == job.name:
                print(f"  {benchmark.name:26}{benchmark.summary}")
        print(f"{job.name}: methods, with the most calls that a row takes")
        for name, method in job.methods.items():
            print(f"  {name:24}{method.calls:>2}  {method.summary}")
        print()
    print(f"also\n  {SAMPLE:26}the three sample sets\n  {RETRIEVAL:26}recall of retrieval alone, with no chat model")
    print(f"\npapers, for --paper: {', '.join(PAPERS)}")
    return 0


def show_calls(trials: Sequence[Trial]) -> int:
    print(f"{'benchmark':26}{'system':26}{'rows':>8}{'calls':>12}")
    calls = [trial.size * trial.job.method(trial.method).calls for trial in trials]
    for trial, count in zip(trials, calls, strict=True):
        print(printable(f"{trial.benchmark.name:26}{trial.name:26}{trial.size:>8,}{count:>12,}"))
    bound = "About" if any(trial.job.method(trial.method).reader for trial in trials) else "At most"
    print(f"{bound} {sum(calls):,} calls in all, counting any that are cached. Nothing was run.")
    return 0


def show_evaluation(evaluation: Evaluation, max_errors: float) -> int:
    print_tables(evaluation.scored, evaluation.comparisons, Console(), evaluation.grids)
    say(f"Report: {evaluation.report}")
    for line in evaluation.missed:
        say(f"Gate failed. {line}")
    if failed := [each for each in evaluation.ran if each.summary.metrics["error_rate"].value > max_errors]:
        say(f"Error rows in {', '.join(f'{each.benchmark} {each.system}' for each in failed)}. See --max-errors.")
        return 3
    return 1 if evaluation.missed else 0
