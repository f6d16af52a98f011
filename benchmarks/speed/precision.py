"""What int8 does to a chat model's verdicts. It is the default model, since a smaller one is near chance anyway."""

from argparse import Namespace

from benchmarks.speed.timing import dev_rows, timed
from veridic.batch.runner import Runner
from veridic.jobs import JOBS
from veridic.models.embedded import engine
from veridic.settings import DEFAULT_MODEL, Settings


def compare(options: Namespace) -> None:
    rows, runs = dev_rows("musique", options.reader_rows), []
    print(f"direct: {len(rows)} musique dev rows, {DEFAULT_MODEL}", flush=True)
    for precision in ("float32", "int8"):
        engine.unload()
        runs.append(timed(Runner(JOBS["verify"], Settings(method="direct", precision=precision, cache=False)), rows))
        print(runs[-1].line(precision, runs[0]), flush=True)
    print(runs[1].agreement("int8", runs[0]), flush=True)
