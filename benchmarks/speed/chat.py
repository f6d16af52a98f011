"""The many-call methods on a chat model: our engine against transformers' own, `llama-server` and itself."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch

from benchmarks.speed.llama import llama_server
from benchmarks.speed.replaying import Continuous, Replaying
from benchmarks.speed.timing import DATA, dev_rows, multiplying_rate, own_share, timed
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.knowledge import as_file
from veridic.jobs import JOBS
from veridic.models.call import Reply
from veridic.models.embedded import engine, forward
from veridic.models.engine import Engine
from veridic.models.lm import ChatModel
from veridic.settings import Settings

METHODS = {"self-resolve": "musique-hard", "mpv": "vast"}
CONTENDERS = ("generate", "continuous", "int8", "llama-server", "concurrency-1", "profile")


@contextmanager
def _watched(owner: Any, name: str, note: Callable[[Any, Any], object]) -> Iterator[None]:
    """Tell `note` the argument and the result of each call of a method."""
    real = getattr(owner, name)

    def method(self: Any, argument: Any) -> Any:
        note(argument, result := real(self, argument))
        return result

    with patch.object(owner, name, method):
        yield


def _on(runner: Runner, other: Engine) -> Runner:
    runner.engine = other
    return runner.using(runner.program, ChatModel(other, **runner.lm.kwargs))


def compare(options: Namespace) -> None:
    for method in options.method or METHODS:
        print(f"{method}: {options.rows} {METHODS[method]} dev rows, {options.model}", flush=True)
        for line in _lines(method, options, options.contender or CONTENDERS):
            print(line, flush=True)


def _lines(method: str, options: Namespace, contenders: tuple[str, ...]) -> Iterator[str]:
    benchmark, rows = BENCHMARKS[METHODS[method]], dev_rows(METHODS[method], options.rows)
    knowledge = as_file(benchmark.background(DATA)) if benchmark.background else None

    def runner(**more: Any) -> Runner:
        engine.unload()  # With what it has read of these rows.
        given = {"method": method, "model": options.model, "knowledge": knowledge, "cache": False, "seed": 0}
        return Runner(JOBS[benchmark.job], Settings(**given | more))

    first, replies, computed = runner(), dict[str, Reply](), list[int]()
    with (
        _watched(
            engine.EmbeddedEngine, "generate", lambda call, reply: replies.update({call.model_dump_json(): reply})
        ),
        _watched(
            forward.Packed, "__call__", lambda chunks, _: computed.append(sum(len(each.tokens) for each in chunks))
        ),
    ):
        ours = timed(first, rows)
    yield ours.line("ours", ours)
    dtype = getattr(torch, first.engine.identity["dtype"])
    plain = Replaying(options.model, dtype, replies)
    weights = plain.model.num_parameters(exclude_embeddings=True)
    rate, best = 2 * weights * sum(computed) / ours.seconds, multiplying_rate(dtype)
    yield (
        f"  computed {sum(computed) / len(rows):,.0f} tokens a row in {len(computed):,} steps: {rate / 1e9:.0f} GFLOP/s"
        f" in linear layers, {rate / best:.0%} of the {best / 1e9:.0f} on large matrices in {dtype}"
    )
    yield f"  {len(replies) / len(rows):.1f} different calls a row"
    if "generate" in contenders:
        yield timed(_on(first, plain), rows).line("generate", ours)
    del plain
    if "continuous" in contenders:
        with (continuous := Continuous(options.model, dtype, replies)).running():
            yield timed(_on(first, continuous), rows).line("continuous", ours)
        del continuous
    del first
    if "int8" in contenders:
        yield timed(runner(precision="int8"), rows).line("ours in int8", ours)
    if "llama-server" in contenders:
        with llama_server(options.llama, options.model, dtype) as url:
            served = runner(base_url=url, model=None, concurrency=48)
            served.engine.repeatable = True
            yield timed(served, rows).line("llama-server", ours)
    if "concurrency-1" in contenders and method == "self-resolve":
        yield timed(runner(concurrency=1), rows).line("concurrency 1", ours)
    if set(contenders) != {"profile"}:  # A shared machine's speed drifts.
        yield timed(runner(), rows).line("ours again", ours)
    if "profile" in contenders:
        profiled = runner()
        profiled.engine._load()
        yield own_share(profiled, rows)
