"""A specialist as a DSPy engine. Its one message is a stage's inputs, as data."""

import json
import time
from collections import deque
from dataclasses import asdict
from typing import Any

from veridic.digests import digest
from veridic.models import ledger
from veridic.models.call import Call, Reply
from veridic.models.embedded.hardware import pick_device, reading_dtype
from veridic.models.engine import Engine
from veridic.models.hub import ModelFiles
from veridic.models.lora import Lora, identity_of
from veridic.models.specialists import weights
from veridic.models.specialists.batching import Request, serve, still_wanted
from veridic.models.specialists.entailment import Entailing
from veridic.models.specialists.extraction import Extracting
from veridic.models.specialists.kinds import Entailment, Extractive, Specialist, TextToText
from veridic.models.specialists.reading import Reading
from veridic.models.specialists.text_to_text import Responding
from veridic.settings import Settings

READING_VERSION = 1  # Part of every cache key. Raise it with any change to how inputs become scores.

_READINGS: dict[type, type[Reading[Any]]] = {Entailment: Entailing, TextToText: Responding, Extractive: Extracting}


def reading_of(kind: Specialist) -> Reading[Any]:
    return _READINGS[type(kind)](kind)


class SpecialistEngine(Engine):
    """Only its linear layers may leave float32, since a calibration must mean the same on every machine."""

    repeatable = True

    def __init__(self, kind: Specialist, settings: Settings, lora: Lora | None = None) -> None:
        super().__init__(settings)
        self._lora, self._waiting = lora, deque[Request]()
        self._reading, self._device, self._files = (
            reading_of(kind),
            pick_device(settings.device),
            ModelFiles(kind.model),
        )
        self.name, self._dtype = self._files.name, reading_dtype(self._device, settings.precision)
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
        request = Request(json.loads(call.messages[-1]["content"]), ledger.current().abandoned)
        self._waiting.append(request)
        weights.worker.submit(self._serve)
        return request.done.result()

    def _serve(self) -> None:
        """All that waits for this reader, from whichever rows."""
        requests = still_wanted([self._waiting.popleft() for _ in range(len(self._waiting))])
        try:
            if requests:
                serve(self._reading, self._load(), requests)
        except Exception as error:  # noqa: BLE001 - raised again in each caller, who would otherwise wait for ever
            for request in (each for each in requests if not each.done.done()):
                request.done.set_exception(error)

    def _load(self) -> weights.Weights:
        started, options = time.perf_counter(), (self._reading.auto_class, self._device, self._dtype, self._lora)
        loaded = weights.load(self._files.with_weights(), self.name, *options)
        self.loading_seconds += time.perf_counter() - started
        return loaded
