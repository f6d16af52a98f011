"""A specialist as a DSPy engine. Its one message is a stage's inputs, as data."""

import json
import threading
import time
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering, AutoModelForSeq2SeqLM, AutoModelForSequenceClassification

from veridic.digests import digest
from veridic.errors import RowError
from veridic.models import ledger
from veridic.models.call import Call, Reply
from veridic.models.embedded.hardware import bfloat16_or_wider, pick_device
from veridic.models.engine import Engine
from veridic.models.hub import ModelFiles
from veridic.models.lora import Lora, identity_of
from veridic.models.specialists import reading, weights
from veridic.models.specialists.kinds import Entailment, Extractive, Specialist, TextToText
from veridic.settings import Settings

READING_VERSION = 1  # Part of every cache key. Raise it with any change to how inputs become scores.

KINDS: dict[type, tuple[Any, Callable[..., Reply]]] = {
    Entailment: (AutoModelForSequenceClassification, reading.entail),
    TextToText: (AutoModelForSeq2SeqLM, reading.respond),
    Extractive: (AutoModelForQuestionAnswering, reading.extract),
}


class SpecialistEngine(Engine):
    """Only its linear layers may leave float32, since a calibration must mean the same on every machine."""

    repeatable = True

    def __init__(self, kind: Specialist, settings: Settings, lora: Lora | None = None) -> None:
        super().__init__(settings)
        self._lora = lora
        self._kind, self._device, self._files = kind, pick_device(settings.device), ModelFiles(kind.model)
        self.name, self._dtype = self._files.name, bfloat16_or_wider(self._device, settings.precision)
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
        inputs = json.loads(call.messages[-1]["content"])
        return weights.worker.submit(self._read, inputs, ledger.current().abandoned).result()

    def _read(self, inputs: dict[str, Any], abandoned: threading.Event) -> Reply:
        if abandoned.is_set():
            raise RowError("abandoned", "The run was stopped.")
        (auto_class, read), started = KINDS[type(self._kind)], time.perf_counter()
        loaded = weights.load(self._files.with_weights(), self.name, auto_class, self._device, self._dtype, self._lora)
        self.loading_seconds += time.perf_counter() - started
        with torch.inference_mode():
            return read(self._kind, loaded, inputs)
