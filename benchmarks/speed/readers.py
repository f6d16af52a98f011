"""`grounded` in its default number type and in int8."""

from argparse import Namespace
from functools import partial
from typing import Any

from benchmarks.speed.timing import dev_rows, own_share, timed
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.base import Row
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.jobs import JOBS, Job
from veridic.settings import Settings
from veridic.train.distill.memory import release_models

SETS = ("squad-noisy", "faitheval-counterfactual", "ragtruth", "vast")


def _warmed(job: Job, rows: list[Row], **more: Any) -> Runner:
    """A mapped file is read from disk when it is first used."""
    release_models()
    timed(runner := Runner(job, Settings(cache=False, **more)), rows)
    return runner


def compare(options: Namespace) -> None:
    for name in SETS:
        job, rows = JOBS[BENCHMARKS[name].job], dev_rows(name, options.reader_rows + 8)
        warming, profiled, rows = rows[:4], rows[4:8], rows[8:]
        print(f"grounded: {len(rows)} {name} dev rows", flush=True)

        warmed = partial(_warmed, job, warming)
        ours = timed(runner := warmed(), rows)
        print(ours.line("ours", ours), own_share(runner, profiled), sep="\n", flush=True)
        if options.contender == ["profile"]:
            continue
        rounded = timed(warmed(precision="int8"), rows)
        print(rounded.line("ours in int8", ours), rounded.agreement("ours in int8", ours), sep="\n", flush=True)
