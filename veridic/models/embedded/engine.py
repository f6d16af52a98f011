"""The embedded engine, which runs a chat model in this process."""

import sys
import threading
import time
from typing import Any

import torch

from veridic.models import ledger
from veridic.models.call import Call, Reply
from veridic.models.embedded.batcher import Batcher, Task
from veridic.models.embedded.forward import forward_for
from veridic.models.embedded.hardware import chat_dtype, pick_device, working_memory
from veridic.models.embedded.kv_cache import Sequence
from veridic.models.embedded.loading import chat_config_and_tokenizer, chat_model, stops_of
from veridic.models.embedded.vocabulary import Vocabulary
from veridic.models.embedded.writer import Writer
from veridic.models.engine import Engine
from veridic.models.faults import stopped
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.linear import lay_out
from veridic.models.weights.lora import Lora, identity_of
from veridic.settings import DEFAULT_MODEL, Settings

_CONCURRENCY = 48  # High, since a step reads all the weights however few requests are in it.
DECODING_VERSION = 6  # Part of every cache key. Raise it with any change to how replies are written.


class Runtime:
    """A loaded model. Engines with different settings share one, so its weights are in memory once."""

    def __init__(
        self, files: ModelFiles, device: torch.device, dtype: torch.dtype, tokenizer: Any, lora: Lora | None
    ) -> None:
        model = chat_model(files, device, dtype)
        model = lora.applied(model) if lora else model
        size = model.get_output_embeddings().weight.shape[0]
        self.vocabulary = Vocabulary(tokenizer, size, stops_of(tokenizer, model.generation_config))
        lay_out(model, dtype)
        self.batcher = Batcher(forward_for(model, is_rounded=dtype == torch.int8), working_memory(device))


_loaded: dict[object, Runtime] = {}  # The model used last stays loaded, for the next call to `veridic.answer`.
_loading = threading.Lock()


class EmbeddedEngine(Engine):
    repeatable = True

    def __init__(self, settings: Settings, lora: Lora | None = None) -> None:
        super().__init__(settings, _CONCURRENCY)
        self._lora = lora
        self._device = pick_device(settings.device)
        self._files = ModelFiles(str(settings.model or DEFAULT_MODEL))
        config, self._tokenizer = chat_config_and_tokenizer(self._files)
        self._dtype = chat_dtype(self._device, settings.precision, config.model_type)
        self.window: int = getattr(config.get_text_config(), "max_position_embeddings", None) or sys.maxsize
        self.constrained = self.bounded = settings.constrained
        self._runtime: Runtime | None = None
        self.name = self._files.name
        self.identity = {
            "model": self.name,
            "revision": self._files.revision,
            "device": self._device.type,
            "dtype": str(self._dtype).removeprefix("torch."),
            "constrained": settings.constrained,
            "thinking_tokens": settings.thinking_tokens,
            "decoding": DECODING_VERSION,
            **identity_of(lora),
        }

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def fetch(self) -> None:
        self._files.with_weights()

    def release(self) -> None:
        """Let go of the weights, until the next call."""
        with _loading:
            self._runtime = None
            _loaded.clear()

    def _load(self) -> Runtime:
        """Load the weights. That waits for the first call that the reply cache cannot answer."""
        with _loading:
            if ledger.current().abandoned.is_set():  # Otherwise, if loading fails, every waiting row tries again.
                raise stopped()
            if self._runtime is None:
                key, started = (self._files.revision, str(self._device), self._dtype, self._lora), time.perf_counter()
                if key not in _loaded:
                    _loaded.clear()
                    _loaded[key] = Runtime(self._files, self._device, self._dtype, self._tokenizer, self._lora)
                self._runtime, self.loading_seconds = _loaded[key], time.perf_counter() - started
            return self._runtime

    def generate(self, call: Call) -> Reply:
        runtime, settings = self._load(), self.settings
        writer = Writer(call, runtime.vocabulary, settings.constrained, settings.thinking_tokens)
        sequence = Sequence(writer.reserve(self.window))
        runtime.batcher.run(Task(writer.write(), sequence, settings.timeout, ledger.current().abandoned))
        return writer.reply


def unload() -> None:
    """Let go of the model used last. Its memory is free once no engine holds it either."""
    _loaded.clear()
