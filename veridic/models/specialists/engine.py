"""A specialist as a DSPy engine. Its one message is a stage's inputs, as data."""

import json
import time
from dataclasses import asdict
from typing import Any

import torch

from veridic.digests import digest
from veridic.models.batching import Batcher
from veridic.models.call import Call, Reply
from veridic.models.embedded.hardware import pick_device, reading_dtype
from veridic.models.engine import Engine
from veridic.models.specialists import weights
from veridic.models.specialists.entailment import Entailing
from veridic.models.specialists.extraction import Extracting
from veridic.models.specialists.kinds import Entailment, Extractive, Specialist, TextToText
from veridic.models.specialists.reading import Inputs, Reading
from veridic.models.specialists.text_to_text import Responding
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.lora import Lora, identity_of
from veridic.settings import Settings

READING_VERSION = 1  # Part of every cache key. Raise it with any change to how inputs become scores.

_READINGS: dict[type, type[Reading[Any]]] = {Entailment: Entailing, TextToText: Responding, Extractive: Extracting}


def reading_of(kind: Specialist) -> Reading[Any]:
    return _READINGS[type(kind)](kind)


class SpecialistEngine(Engine):
    """All but its linear layers run in float32, so that a calibration means the same on every machine."""

    repeatable = True

    def __init__(self, kind: Specialist, settings: Settings, lora: Lora | None = None) -> None:
        super().__init__(settings)
        self._lora = lora
        self._reading, self._files = reading_of(kind), ModelFiles(kind.model)
        self._device = pick_device(settings.device)
        self.name, self._dtype = self._files.name, reading_dtype(self._device, settings.precision)
        self._batched = Batcher(self._shape, self._read, self._device)
        self.identity = {
            "model": self.name,
            "revision": self._files.revision,
            "device": self._device.type,
            "dtype": str(self._dtype).removeprefix("torch."),
            "wording": digest([READING_VERSION, asdict(kind)])[:16],
            **identity_of(lora),
        }

    def fetch(self) -> None:
        self._files.with_weights()

    def generate(self, call: Call) -> Reply:
        return self._batched(json.loads(call.messages[-1]["content"]))

    def _shape(self, inputs: Inputs) -> tuple[int, int]:
        return self._reading.shape(self._load().tokenizer, inputs)

    def _read(self, batch: list[Inputs]) -> list[Reply]:
        loaded = self._load()
        with torch.inference_mode():
            return self._reading.read(loaded, batch)

    def _load(self) -> weights.Weights:
        started, options = time.perf_counter(), (self._reading.auto_class, self._device, self._dtype, self._lora)
        loaded = weights.load(self._files.with_weights(), self.name, *options)
        self.loading_seconds += time.perf_counter() - started
        return loaded
