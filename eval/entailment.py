"""The entailment model behind the trajectory hallucination rates."""

import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any, get_args

from veridic.errors import UsageError
from veridic.metrics.trajectory import Relation
from veridic.models.weights.hub import ModelFiles

_BATCH = 8


class EntailmentJudge:
    """A three-way entailment classifier from the Hugging Face hub or a folder, loaded on first use."""

    def __init__(self, model: str = "cross-encoder/nli-deberta-v3-base", device: str | None = None) -> None:
        self.name, self._device = model, device
        self._known: dict[tuple[str, str], Relation | None] = {}
        self._lock = threading.Lock()  # Optimizers grade from many threads, and the same trace more than once.

    def relate(self, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
        """The likeliest relation of each premise to its hypothesis; None for a pair that is too long to read whole."""
        with self._lock:
            if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._known]:
                self._known.update(zip(new, self._judged(new), strict=True))
            return [self._known[pair] for pair in pairs]

    def _judged(self, pairs: Sequence[tuple[str, str]]) -> list[Relation | None]:
        import torch

        tokenizer, model, labels = self._loaded
        limit = min(tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 512))
        # A "[SEP]" in a user's text is text, not the border between premise and hypothesis.
        encoded = [tokenizer(*pair, split_special_tokens=True, verbose=False) for pair in pairs]
        readable = [index for index, pair in enumerate(encoded) if len(pair["input_ids"]) <= limit]
        relations: list[Relation | None] = [None] * len(pairs)
        for start in range(0, len(readable), _BATCH):
            batch = readable[start : start + _BATCH]
            inputs = tokenizer.pad([encoded[index] for index in batch], return_tensors="pt").to(model.device)
            with torch.inference_mode():
                chosen = model(**inputs).logits.argmax(dim=-1).tolist()
            for index, label in zip(batch, chosen, strict=True):
                relations[index] = labels[label]
        return relations

    @cached_property
    def _loaded(self) -> tuple[Any, Any, dict[int, Relation]]:
        import torch
        from transformers import AutoModelForSequenceClassification

        from veridic.models.embedded.hardware import pick_device
        from veridic.models.weights.pretrained import config_in, loading, model_in, tokenizer_in

        files = ModelFiles(self.name)
        with loading(self.name):
            labels = {index: label.lower() for index, label in config_in(files.folder).id2label.items()}
        if set(labels.values()) != set(get_args(Relation)):
            raise UsageError(
                f"{self.name} is not an entailment model: its labels must be {', '.join(get_args(Relation))}."
            )
        folder = files.with_weights()
        with loading(self.name):
            tokenizer = tokenizer_in(folder)
            model = model_in(folder, AutoModelForSequenceClassification, dtype=torch.float32)
        return tokenizer, model.to(pick_device(self._device)).eval(), labels
