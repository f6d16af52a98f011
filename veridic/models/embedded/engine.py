"""The embedded engine: no key and no server."""

import sys
import threading
import time
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoModelForCausalLM, AutoTokenizer

from veridic.errors import UsageError
from veridic.models import ledger
from veridic.models.call import Call, Reply
from veridic.models.embedded.batcher import Batcher, Task
from veridic.models.embedded.forward import Memory, forward_for
from veridic.models.embedded.hardware import pick_device, pick_dtype, working_memory
from veridic.models.embedded.vocabulary import Vocabulary
from veridic.models.embedded.writer import Writer
from veridic.models.engine import Engine
from veridic.models.hub import ModelFiles, quiet_loading
from veridic.models.linear import lay_out
from veridic.settings import DEFAULT_MODEL, Settings

DECODING_VERSION = 1  # Part of every cache key. Raise it with any change to how replies are written.


class Runtime:
    """A loaded model. Engines with different settings share one, so its weights are in memory once."""

    def __init__(self, files: ModelFiles, device: torch.device, dtype: torch.dtype, tokenizer: Any) -> None:
        model = _chat_model(files, device, dtype)
        declared = model.generation_config.eos_token_id
        stops = [tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])]
        size = model.get_output_embeddings().weight.shape[0]
        self.vocabulary = Vocabulary(tokenizer, size, [token for token in stops if token is not None])
        lay_out(model)
        self.batcher = Batcher(forward_for(model), working_memory(device))


_loaded: dict[tuple[str, str], Runtime] = {}  # The model used last stays loaded, for the next call to `veridic.answer`.
_loading = threading.Lock()


class EmbeddedEngine(Engine):
    repeatable = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._device = pick_device(settings.device)
        self._dtype = pick_dtype(self._device)
        self._files = ModelFiles(str(settings.model or DEFAULT_MODEL))
        config, self._tokenizer = _chat_config_and_tokenizer(self._files)
        self.window: int = getattr(config.get_text_config(), "max_position_embeddings", None) or sys.maxsize
        self.bounded = settings.constrained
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
        }

    def count(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def fetch(self) -> None:
        self._files.with_weights()

    def _load(self) -> Runtime:
        """Weights wait for the first call that the cache cannot answer."""
        with _loading:
            if self._runtime is None:
                key, started = (self._files.revision, str(self._device)), time.perf_counter()
                if key not in _loaded:
                    _loaded.clear()
                    _loaded[key] = Runtime(self._files, self._device, self._dtype, self._tokenizer)
                self._runtime, self.loading_seconds = _loaded[key], time.perf_counter() - started
            return self._runtime

    def generate(self, call: Call) -> Reply:
        runtime, settings = self._load(), self.settings
        writer = Writer(call, runtime.vocabulary, settings.constrained, settings.thinking_tokens)
        memory = Memory(writer.reserve(self.window))
        runtime.batcher.run(Task(writer.write(), memory, settings.timeout, ledger.current().abandoned))
        return writer.reply


def _chat_config_and_tokenizer(files: ModelFiles) -> tuple[Any, Any]:
    try:
        with quiet_loading():
            config = AutoConfig.from_pretrained(files.folder, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise _cannot_load(files, error) from None
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or not tokenizer.chat_template:
        raise UsageError(f"{files.name} is not a chat model. Name one with a chat template, such as {DEFAULT_MODEL}.")
    return config, tokenizer


def _chat_model(files: ModelFiles, device: torch.device, dtype: torch.dtype) -> Any:
    # Widening straight from a mapped file holds both copies at once: half as much memory again. So read, then widen.
    widens = dtype == torch.float32
    options = {"dtype": "auto", "disable_mmap": True} if widens else {"dtype": dtype}
    folder = files.with_weights()
    try:
        with quiet_loading():
            model, report = AutoModelForCausalLM.from_pretrained(
                folder,
                device_map=device,
                output_loading_info=True,
                use_safetensors=True,
                trust_remote_code=False,
                **options,
            )
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        raise _cannot_load(files, error) from None
    if missing := report["missing_keys"]:  # transformers would fill them with random numbers.
        raise _cannot_load(files, ValueError(f"its weights lack {min(missing)}"))
    return model.float() if widens else model


def _cannot_load(files: ModelFiles, error: Exception) -> UsageError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return UsageError(f"Cannot load {files.name}: {cause}. Name another model, or serve it and pass --base-url.")
