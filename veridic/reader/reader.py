"""The reader as a program calls it: from any thread, batched with other rows, cached, and counted."""

import copy
import time
from collections.abc import Callable
from typing import Any, Self

from veridic.digests import digest
from veridic.models import ledger
from veridic.models.batching import Batcher
from veridic.models.cache import ReplyCache
from veridic.models.call import Reply
from veridic.models.embedded.hardware import pick_device, reading_dtype
from veridic.models.engine import CONCURRENCY
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.lora import Lora, identity_of
from veridic.reader import weights
from veridic.reader.readings import Query, Reading
from veridic.reader.tokens import Tokens, vocabulary_in
from veridic.reader.wording import wording_in
from veridic.settings import Settings

READING_VERSION = 3  # Part of every cache key. Raise it with any change to how a query becomes a reading.

Gate = Callable[[Callable[[], Any]], Any]


class Reader:
    """Only its products may leave float32, since a calibration must mean the same on every machine."""

    def __init__(self, model: str, settings: Settings, lora: Lora | None) -> None:
        self._files, self._lora, self._device = ModelFiles(model), lora, pick_device(settings.device)
        self._dtype = reading_dtype(self._device, settings.precision)
        self._vocabulary, self._cache = vocabulary_in(self._files.folder), ReplyCache(settings.cache, Reading)
        self._batched = Batcher(lambda asked: (1, len(asked[1])), self._read, self._device)
        self._gate: Gate = lambda call: call()
        self.name, self.wording = self._files.name, wording_in(lora.folder if lora else None)
        self.has_heads = bool(lora and lora.has_heads)
        self.concurrency, self.loading_seconds = settings.concurrency or CONCURRENCY, 0.0
        self.identity: dict[str, Any] = {
            "model": self.name,
            "revision": self._files.revision,
            "device": self._device.type,
            "dtype": str(self._dtype).removeprefix("torch."),
            "reading": READING_VERSION,
            **identity_of(lora),
        }

    def __call__(self, query: Query) -> Reading:
        reading: Reading = self._gate(lambda: self._counted(query))
        return reading

    def count(self, text: str) -> int:
        return self._vocabulary.count(text)

    def fetch(self) -> None:
        """Download now what the first call would."""
        self._files.with_weights()

    def through(self, gate: Gate) -> Self:
        """The same reader, with each call made by `gate`."""
        other = copy.copy(self)
        other._gate = gate
        return other

    def _counted(self, query: Query) -> Reading:
        ledger.current().asked()
        key = digest([self.identity, query.model_dump(mode="json")])
        reading, cached = self._cache.fetch(key, lambda: self._batched((query, self._vocabulary.tokens(query))))
        ledger.current().answered(Reply(text="", input_tokens=reading.tokens), cached)
        return reading

    def _read(self, batch: list[tuple[Query, Tokens]]) -> list[Reading]:
        started = time.perf_counter()
        loaded = weights.load(self._files.with_weights(), self._lora, self._device, self._dtype)
        self.loading_seconds += time.perf_counter() - started
        return loaded.read(batch)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # Optimizers copy programs, and a copy of the weights would not fit.
