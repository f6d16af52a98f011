"""transformers' own ways to generate, as engines. Left to itself a small model breaks the form, and the row ends early.

So each writes as many tokens as our engine did for the same call, and the program goes on from our reply.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any
from uuid import uuid4

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, ContinuousBatchingConfig, GenerationConfig

from veridic.models.call import Call, Reply
from veridic.models.engine import Engine
from veridic.models.weights.hub import ModelFiles
from veridic.settings import Settings


class Replaying(Engine):
    """Plain `generate`, a call at a time."""

    repeatable = True  # Like ours, and like DSPy's cache, it answers identical greedy calls once.

    def __init__(self, name: str, dtype: torch.dtype, replies: dict[str, Reply], concurrency: int = 1) -> None:
        super().__init__(Settings(cache=False, concurrency=concurrency, seed=0))
        self.name, self.identity, self._replies = name, {"model": name}, replies
        folder = ModelFiles(name).with_weights()
        self._tokenizer = AutoTokenizer.from_pretrained(folder)
        self.model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)

    def generate(self, call: Call) -> Reply:
        reply = self._replies[call.model_dump_json()]
        prompt = self._tokenizer.apply_chat_template(call.messages, add_generation_prompt=True)
        self._write(call, prompt["input_ids"], reply.output_tokens)
        return reply

    def _write(self, call: Call, prompt: list[int], length: int) -> None:
        sampling = {"do_sample": True, "temperature": call.temperature} if call.temperature else {"do_sample": False}
        self.model.generate(torch.tensor([prompt]), min_new_tokens=length, max_new_tokens=length, **sampling)


class Continuous(Replaying):
    """Continuous batching with shared prefixes. It has one setting for all requests, so all are greedy."""

    def __init__(self, name: str, dtype: torch.dtype, replies: dict[str, Reply]) -> None:
        super().__init__(name, dtype, replies, concurrency=48)
        self._waiting: dict[str, Future[Any]] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        sizes = ContinuousBatchingConfig(page_size=16, num_blocks=3072, max_batch_tokens=512)
        with self.model.continuous_batching_context_manager(
            GenerationConfig(do_sample=False), continuous_batching_config=sizes
        ) as self._manager:
            threading.Thread(target=self._deliver, daemon=True).start()
            yield

    def _deliver(self) -> None:
        for output in self._manager:
            self._waiting.pop(output.request_id).set_result(output)

    def _write(self, call: Call, prompt: list[int], length: int) -> None:
        name = uuid4().hex
        self._waiting[name] = done = Future[Any]()
        self._manager.add_request(prompt, name, max_new_tokens=length, eos_token_id=-1)
        assert len(done.result().generated_tokens) == length, done.result().error
