"""The encoder's weights in memory, with an adapter merged into them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from veridic.errors import RowError, UsageError
from veridic.models.weights.linear import lay_out
from veridic.models.weights.lora import HEADS, Lora
from veridic.reader.encoder import Config, Encoder
from veridic.reader.heads import VERDICTS, Heads, claims_read, likeliest_phrases
from veridic.reader.readings import Query, Reading
from veridic.reader.tokens import Tokens, padded

_VOCABULARY = "deberta.embeddings.word_embeddings.weight"


@dataclass(frozen=True)
class Weights:
    encoder: Encoder
    heads: Heads | None

    @property
    def adapted_part(self) -> torch.nn.Module:
        """An adapter with heads is one for transformers' `AutoModel`, and any other for its classifier."""
        return self.encoder if self.heads is None else self.encoder.deberta

    def outputs(self, batch: Sequence[Tokens]) -> tuple[torch.Tensor, ...]:
        """Those of the heads, or else of the classifier."""
        pooled, taps = self.encoder(*padded(batch))
        return (self.encoder.classifier(pooled),) if self.heads is None else tuple(self.heads(pooled, taps))

    @torch.inference_mode()
    def read(self, batch: Sequence[tuple[Query, Tokens]]) -> list[Reading]:
        outputs = [each.cpu() for each in self.outputs([tokens for _, tokens in batch])]
        if not all(each.isfinite().all() for each in outputs):
            raise RowError("not_finite", "The reader's scores are not finite numbers.")
        return [_reading(*asked, *own) for asked, *own in zip(batch, *outputs, strict=True)]


def _reading(query: Query, tokens: Tokens, whole: torch.Tensor, *by_token: torch.Tensor) -> Reading:
    names = VERDICTS if by_token else ("entailed", "not entailed")
    reading = Reading(tokens=len(tokens), whole=dict(zip(names, whole.tolist(), strict=True)))
    if by_token:
        outputs, pointers = (each[: len(tokens)] for each in by_token)
        reading.claims = claims_read(query, tokens, outputs, pointers)
        reading.phrases = likeliest_phrases(tokens, outputs) if query.is_question else []
    return reading


def mapped(folder: Path, lora: Lora | None) -> Weights:
    """Without the adapter, but with its heads. The layers and the vocabulary are still the file's own bytes."""
    with _loading(folder):
        config = Config.model_validate_json((folder / "config.json").read_bytes())
        with torch.device("meta"):
            encoder = Encoder(config)
        # A map of its own, so that the other is let go with the last layer, and only the words read take memory.
        stored = load_file(file := folder / "model.safetensors") | {_VOCABULARY: load_file(file)[_VOCABULARY]}
        small = {name for name in stored if name != _VOCABULARY and ".layer." not in name}
        stored |= {name: stored[name].to(torch.float32, copy=True) for name in small}
        encoder.load_state_dict({name: stored[name] for name in encoder.state_dict()}, assign=True)
    heads = None
    if lora and lora.has_heads:
        heads = Heads(config.hidden_size).requires_grad_(False)
        with _loading(lora.folder / HEADS):
            heads.load_state_dict(load_file(lora.folder / HEADS))
    return Weights(encoder.requires_grad_(False), heads)


def moved(weights: Weights, device: torch.device) -> Weights:
    if device.type != "cpu":
        torch.nn.ModuleList(filter(None, [weights.encoder, weights.heads])).to(device)
    return weights


@lru_cache(maxsize=2)  # The next call to `veridic.verify` finds them loaded.
def load(folder: Path, lora: Lora | None, device: torch.device, dtype: torch.dtype) -> Weights:
    weights = mapped(folder, lora)
    layers = weights.encoder.deberta.encoder.layer.float()  # Merged into 16 bits, much would be rounded away.
    if lora:
        lora.wrapped(weights.adapted_part).merge_and_unload()
    table = moved(weights, device).encoder.requires_grad_(False).deberta.table()
    for layer in layers:
        layer.multiplies_in = dtype if dtype.is_floating_point else torch.float32
        layer.settle(table)
        lay_out(layer, dtype)
    return weights


@contextmanager
def _loading(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, RuntimeError, SafetensorError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else " ".join(str(error).split())[:200].rstrip(".")
        raise UsageError(f"Cannot load {path} as the reader: {cause}.") from None
