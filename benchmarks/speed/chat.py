"""The many-call methods on a chat model: our engine against plain `generate`, `llama-server` and itself."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.speed.llama import llama_server
from benchmarks.speed.timing import DATA, dev_rows, multiplying_rate, own_share, timed
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.knowledge import as_file
from veridic.jobs import JOBS
from veridic.models.call import Call, Reply
from veridic.models.embedded import engine, forward
from veridic.models.engine import Engine
from veridic.models.lm import ChatModel
from veridic.settings import Settings

METHODS = {"self-resolve": "musique-hard", "mpv": "vast"}
CONTENDERS = ("generate", "int8", "llama-server", "concurrency-1", "profile")


class Generating(Engine):
    """Plain `generate`, a call at a time. Left to itself a small model breaks the form, and the row ends early.

    So it writes as many tokens as our engine did for the same call, and the program goes on from our reply.
    """

    def __init__(self, name: str, dtype: torch.dtype, replies: dict[str, Reply]) -> None:
        super().__init__(Settings(cache=False, concurrency=1, seed=0))
        self.name, self.identity, self._replies = name, {"model": name}, replies
        self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype)

    def generate(self, call: Call) -> Reply:
        reply = self._replies[call.model_dump_json()]
        prompt = self._tokenizer.apply_chat_template(call.messages, add_generation_prompt=True, return_tensors="pt")
        sampling = {"do_sample": True, "temperature": call.temperature} if call.temperature else {"do_sample": False}
        self._model.generate(
            **prompt, min_new_tokens=reply.output_tokens, max_new_tokens=reply.output_tokens, **sampling
        )
        return reply


@contextmanager
def _watched(owner: Any, name: str, note: Callable[[Any, Any], object]) -> Iterator[None]:
    """Tell `note` the argument and the result of each call of a method."""
    real = getattr(owner, name)

    def method(self: Any, argument: Any) -> Any:
        note(argument, result := real(self, argument))
        return result

    with patch.object(owner, name, method):
        yield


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
    plain = Generating(options.model, dtype, replies)
    weights = plain._model.num_parameters(exclude_embeddings=True)
    rate, best = 2 * weights * sum(computed) / ours.seconds, multiplying_rate(dtype)
    yield (
        f"  computed {sum(computed) / len(rows):,.0f} tokens a row in {len(computed):,} steps: {rate / 1e9:.0f} GFLOP/s"
        f" in linear layers, {rate / best:.0%} of the {best / 1e9:.0f} on large matrices in {dtype}"
    )
    if "generate" in contenders:
        first.engine = plain
        yield timed(first.using(first.program, ChatModel(plain, **first.lm.kwargs)), rows).line("generate", ours)
    del plain, first
    if "int8" in contenders:
        yield timed(runner(precision="int8"), rows).line("ours in int8", ours)
    if "llama-server" in contenders:
        with llama_server(options.llama, options.model, dtype) as url:
            yield timed(runner(base_url=url, model=None, concurrency=48), rows).line("llama-server", ours)
    if "concurrency-1" in contenders and method == "self-resolve":
        yield timed(runner(concurrency=1), rows).line("concurrency 1", ours)
    if set(contenders) != {"profile"}:  # A shared machine's speed drifts.
        yield timed(runner(), rows).line("ours again", ours)
    if "profile" in contenders:
        profiled = runner()
        profiled.engine._load()
        yield own_share(profiled, rows)
