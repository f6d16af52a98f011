"""A specialist's model in memory."""

import re
import unicodedata
from collections.abc import MutableMapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from cachetools import LRUCache

from veridic.models.batching import MOST_TOKENS, overflow
from veridic.models.specialists.deberta import narrow_positions, settle_attention
from veridic.models.specialists.savings import fuse_activations, keep_bias_by_head, leave_vocabulary_on_disk
from veridic.models.weights.linear import lay_out
from veridic.models.weights.lora import Lora
from veridic.models.weights.pretrained import loading, model_in, tokenizer_in


@dataclass(frozen=True, eq=False)
class Weights:
    model: Any
    tokenizer: Any
    states: MutableMapping[str, torch.Tensor] = field(default_factory=lambda: LRUCache(32))  # T5's recent encodings.

    def encode(self, *texts: str | list[str]) -> Any:
        return encoded(self.tokenizer, *texts).to(self.model.device)


def without_markers(tokenizer: Any, text: str) -> str:
    """Put a space into any `[SEP]` or `</s>` in a user's text, which would otherwise become a special token."""
    markers = "|".join(map(re.escape, tokenizer.all_special_tokens))
    spaced, count = re.subn(markers, lambda found: f"{found[0][0]} {found[0][1:]}", unicodedata.normalize("NFKC", text))
    return spaced if count else text


def encoded(tokenizer: Any, *texts: str | list[str]) -> Any:
    batches = ([text] if isinstance(text, str) else text for text in texts)
    plain = ([without_markers(tokenizer, text) for text in batch] for batch in batches)
    batch = tokenizer(*plain, padding=True, return_tensors="pt", verbose=False)
    if (length := batch["input_ids"].shape[1]) > MOST_TOKENS:
        raise overflow(length)
    return batch


@lru_cache(maxsize=8)  # Stages share models, and the next call to `veridic.verify` finds them loaded.
def load(
    folder: Path, name: str, auto_class: Any, device: torch.device, dtype: torch.dtype, lora: Lora | None = None
) -> Weights:
    weights = fresh(folder, name, auto_class, device)
    if lora:
        weights = Weights(lora.applied(weights.model), weights.tokenizer)
    settle_attention(weights.model.requires_grad_(False))
    if dtype != torch.float32:  # In float32 they stay mapped from their file, and a new layout gains nothing.
        lay_out(weights.model, dtype)
    if not lora:
        leave_vocabulary_on_disk(weights.model, folder)
    return weights


def fresh(folder: Path, name: str, auto_class: Any, device: torch.device) -> Weights:
    """A copy that nobody shares, and so may be trained."""
    with loading(name):
        tokenizer, model = tokenizer_in(folder), model_in(folder, auto_class, dtype=torch.float32)
    model = model.to(device).eval()
    narrow_positions(model)
    fuse_activations(model)
    keep_bias_by_head(model)
    return Weights(model, tokenizer)
