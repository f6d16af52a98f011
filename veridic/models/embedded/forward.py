"""Running the model on the new tokens of several sequences at once.

`Packed` lays them end to end in one row, without padding, and gives each its own keys and values through
transformers' attention interface. `OneByOne` is for the architectures that this does not suit.
"""

import inspect
import logging
from itertools import accumulate
from typing import Any, Protocol

import torch
from transformers import AttentionInterface

from veridic.models.embedded.attention import Step, attend
from veridic.models.embedded.hardware import pick_dtype
from veridic.models.embedded.kv_cache import GROWTH, Chunk, Sequence

log = logging.getLogger(__name__)
_ATTENTION = "veridic_packed"
AttentionInterface.register(_ATTENTION, attend)


class Forward(Protocol):
    token_bytes: int | None  # The size of one token's keys and values. None if sequences cannot be batched.

    def __call__(self, chunks: list[Chunk]) -> list[torch.Tensor]:
        """Add each chunk to its sequence. Returns its logits before each speculative token, and at its end."""

    def rewind(self, sequence: Sequence, length: int) -> None:
        """Forget all after the first `length` tokens, or more where that cannot be done."""


class Packed:
    def __init__(self, model: Any, cache_dtype: torch.dtype) -> None:
        self._model, self._cache_dtype = model, cache_dtype
        self.token_bytes: int | None = None

    def __call__(self, chunks: list[Chunk]) -> list[torch.Tensor]:
        device, ends = self._model.device, accumulate(len(chunk.tokens) for chunk in chunks)
        positions = [len(chunk.sequence.tokens) + n for chunk in chunks for n in range(len(chunk.tokens))]
        kept = [range(end - chunk.speculative - 1, end) for chunk, end in zip(chunks, ends, strict=True)]
        output = self._model(
            input_ids=torch.tensor([[token for chunk in chunks for token in chunk.tokens]], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor([place for own in kept for place in own], device=device),
            use_cache=False,
            step=Step(chunks, self._cache_dtype),
        )
        for chunk in chunks:
            chunk.sequence.tokens += chunk.tokens
        return list(output.logits[0].float().cpu().split(list(map(len, kept))))

    def rewind(self, sequence: Sequence, length: int) -> None:
        del sequence.tokens[length:], sequence.slots[length:]


class OneByOne:
    token_bytes: int | None = None

    def __init__(self, model: Any) -> None:
        self._model = model
        accepted = inspect.signature(model.forward).parameters
        self._cache_name = next(name for name in ("cache", "past_key_values", "cache_params") if name in accepted)
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}

    def __call__(self, chunks: list[Chunk]) -> list[torch.Tensor]:
        return [self._read(chunk.sequence, chunk.tokens)[None] for chunk in chunks]

    def _read(self, sequence: Sequence, tokens: list[int]) -> torch.Tensor:
        # Recurrent layers go on from their state only one token at a time.
        for piece in [[token] for token in tokens] if sequence.tokens else [tokens]:
            ids = torch.tensor([piece], device=self._model.device)
            output = self._model(
                input_ids=ids, use_cache=True, **{self._cache_name: sequence.model_cache}, **self._options
            )
            sequence.model_cache = output[self._cache_name]
        sequence.tokens += tokens
        logits: torch.Tensor = output.logits[0, -1]
        return logits.float().cpu()

    def rewind(self, sequence: Sequence, length: int) -> None:
        if length < len(sequence.tokens):
            sequence.tokens, sequence.model_cache = [], None


def forward_for(model: Any, is_rounded: bool = False) -> Forward:
    """`Packed` if, on a short trial, it gives what the model gives by itself. Otherwise `OneByOne`.

    A model that `is_rounded` to int8 keeps its keys and values in bfloat16 where the CPU has it, which halves them.
    """
    config = model.config.get_text_config()
    ordinary = set(getattr(config, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
    # These rescale positions by the longest in the row, so one sequence would change another's reply.
    rescaled = any(kind in str(getattr(config, "rope_parameters", "")) for kind in ("longrope", "dynamic"))
    if ordinary and not rescaled and model.is_backend_compatible():
        own_attention = model.config._attn_implementation
        packed = Packed(model, pick_dtype(model.device) if is_rounded else model.dtype)
        if _agrees(packed, model, 1e-3 if model.dtype == torch.float32 and not is_rounded else 0.1):
            return packed
        model.set_attn_implementation(own_attention)
    log.warning("This model cannot be batched here, so its requests run one at a time. A server may be faster.")
    return OneByOne(model)


@torch.inference_mode()
def _agrees(packed: Packed, model: Any, tolerance: float) -> bool:
    """Compare `Packed` with the model's own pass. The median of five sequences decides, since rounding can spoil one.

    The tokens come from the middle of the vocabulary, to avoid special ones. A model may be unstable on those, or
    ignore all that precedes them.
    """
    size = model.get_input_embeddings().num_embeddings
    trials = torch.linspace(size / 10, size / 2, 25).long().view(5, 5)
    expected = model(input_ids=trials.to(model.device)).logits[:, -1].float().cpu()
    sequences = [Sequence(len(tokens)) for tokens in trials]
    try:
        model.set_attn_implementation(_ATTENTION)
        for part in trials.split(3, dim=1):
            logits = packed(
                [Chunk(sequence, tokens) for sequence, tokens in zip(sequences, part.tolist(), strict=True)]
            )
        differences = (torch.cat(list(logits)) - expected).norm(dim=1) / expected.norm(dim=1)
    except (NotImplementedError, TypeError, ValueError, RuntimeError, AttributeError):
        return False
    layers = sequences[0].cache.layers
    packed.token_bytes = sum(tensor.nbytes for pair in layers.values() for tensor in pair) // GROWTH
    return bool(layers and differences.median() < tolerance)
