"""`grounded` against the same readers as plain models in float32, one passage and one answer at a time."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch

from benchmarks.speed.timing import Timed, dev_rows, own_share, timed
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.jobs import JOBS
from veridic.metrics.answers import is_right
from veridic.models.specialists import text_to_text, weights
from veridic.settings import Settings

SETS = ("squad-noisy", "faitheval-counterfactual", "musique", "wice", "vast")


def _apart(loaded: weights.Weights, states: list[torch.Tensor], replies: list[list[str]]) -> list[torch.Tensor]:
    """The prompt's states are the first answer's. For each later one, the prompt is read again."""
    scores = []
    for number, reply in enumerate(replies[0]):
        if number:
            loaded.model.get_encoder()(inputs_embeds=states[0][None])
        labels = loaded.encode(reply)["input_ids"]
        scores.append(-loaded.model(encoder_outputs=(states[0][None],), labels=labels).loss * labels.numel())
    return [torch.stack(scores)]


@contextmanager
def _without_savings() -> Iterator[None]:
    with ExitStack() as stack:
        for name in ("narrow_positions", "keep_positions", "fuse_activations"):
            stack.enter_context(patch.object(weights, name, lambda model: None))
        stack.enter_context(patch.object(text_to_text, "_kept_states", text_to_text._states))
        stack.enter_context(patch.object(text_to_text, "_likelihoods", _apart))
        yield


def _right(run: Timed) -> int:
    return sum(is_right(each.input, each.verdict, each.answer) for each in run.results)


def compare(options: Namespace) -> None:
    for name in SETS:
        job, rows = JOBS[BENCHMARKS[name].job], dev_rows(name, options.reader_rows + 8)
        warming, rows = rows[:8], rows[8:]  # A mapped file is read from disk when it is first used.
        print(f"grounded: {len(rows)} {name} dev rows", flush=True)
        weights.load.cache_clear()
        runner = Runner(job, Settings(cache=False))
        timed(runner, warming)
        ours = timed(runner, rows)
        profile = own_share(runner, dev_rows(name, len(rows) + 16)[-8:])
        weights.load.cache_clear()
        with _without_savings():
            runner = Runner(job, Settings(cache=False, precision="float32", concurrency=1))
            timed(runner, warming[:2])
            plain = timed(runner, rows)
        pairs = zip(ours.results, plain.results, strict=True)
        same = sum((one.verdict, one.answer) == (other.verdict, other.answer) for one, other in pairs)
        print(ours.line("ours", ours), plain.line("plain", ours), profile, sep="\n")
        print(f"  right: {_right(ours)} ours, {_right(plain)} plain; the same result on {same}", flush=True)
