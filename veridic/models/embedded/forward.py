"""Running the model on the new tokens of several sequences at once.

`Packed` lays them end to end in one row, without padding, and gives each its own keys and values through
transformers' attention interface. `OneByOne` is for the architectures that this does not suit.
"""

import inspect
from dataclasses import dataclass, field
from typing import Any, Protocol

import torch
from transformers import AttentionInterface

_ATTENTION = "veridic_packed"

Layers = dict[Any, tuple[torch.Tensor, torch.Tensor]]  # Each attention layer's keys and values.


@dataclass(eq=False)
class Memory:
    """The tokens that the model has read of one sequence, and what it keeps of them."""

    capacity: int
    tokens: list[int] = field(default_factory=list)
    layers: Layers = field(default_factory=dict)
    cache: Any = None


Chunk = tuple[Memory, list[int]]


class Forward(Protocol):
    token_bytes: int | None  # What a remembered token takes; None if sequences cannot run together or share.

    def __call__(self, chunks: list[Chunk]) -> torch.Tensor:
        """Read each chunk's tokens into its memory, and give the logits that follow, a row for each chunk."""

    def rewind(self, memory: Memory, length: int) -> None:
        """Forget all after the first `length` tokens, or more where that cannot be done."""


def write(memory: Memory, start: int, layers: Layers, count: int) -> None:
    """Copy the first `count` positions of `layers` into `memory`, from `start` on."""
    for layer, pair in layers.items():
        if layer not in memory.layers:
            memory.layers[layer] = _room(memory, *pair)
        for given, copy in zip(pair, memory.layers[layer], strict=True):
            copy[:, :, start : start + count] = given[:, :, :count]


def _room(memory: Memory, key: torch.Tensor, value: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    keys, values = (like.new_empty(1, like.shape[1], memory.capacity, like.shape[3]) for like in (key, value))
    return keys, values


def _attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    chunks: list[Chunk],
    scaling: float | None = None,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    if any(others.get(feature) is not None for feature in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError
    sizes = [len(tokens) for _, tokens in chunks]
    outputs = []
    for (memory, _), q, k, v in zip(chunks, *(each.split(sizes, 2) for each in (query, key, value)), strict=True):
        start, count = len(memory.tokens), q.shape[2]
        end = start + count
        write(memory, start, {module: (k, v)}, count)
        keys, values = memory.layers[module]
        first = max(0, start + 1 - sliding_window) if sliding_window else 0
        mask = None
        if count > 1:
            mask = torch.ones(count, end - first, dtype=torch.bool, device=q.device).tril(start - first)
            mask = mask.triu(start - first + 1 - sliding_window) if sliding_window else mask
        outputs.append(
            torch.nn.functional.scaled_dot_product_attention(
                q, keys[:, :, first:end], values[:, :, first:end], mask, scale=scaling, enable_gqa=True
            )
        )
    return torch.cat(outputs, 2).transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION, _attend)


class Packed:
    def __init__(self, model: Any) -> None:
        self._model = model
        self.token_bytes: int | None = None

    def __call__(self, chunks: list[Chunk]) -> torch.Tensor:
        device = self._model.device
        positions = [len(memory.tokens) + n for memory, tokens in chunks for n in range(len(tokens))]
        output = self._model(
            input_ids=torch.tensor([[token for _, tokens in chunks for token in tokens]], device=device),
            position_ids=torch.tensor([positions], device=device),
            logits_to_keep=torch.tensor([len(tokens) for _, tokens in chunks], device=device).cumsum(0) - 1,
            use_cache=False,
            chunks=chunks,
        )
        for memory, tokens in chunks:
            memory.tokens += tokens
        logits: torch.Tensor = output.logits[0]
        return logits.float().cpu()

    def rewind(self, memory: Memory, length: int) -> None:
        del memory.tokens[length:]


class OneByOne:
    token_bytes: int | None = None

    def __init__(self, model: Any) -> None:
        self._model = model
        accepted = inspect.signature(model.forward).parameters
        self._cache_name = next(name for name in ("cache", "past_key_values", "cache_params") if name in accepted)
        self._options = {"logits_to_keep": 1} if "logits_to_keep" in accepted else {}

    def __call__(self, chunks: list[Chunk]) -> torch.Tensor:
        return torch.stack([self._read(memory, tokens) for memory, tokens in chunks])

    def _read(self, memory: Memory, tokens: list[int]) -> torch.Tensor:
        # Recurrent layers go on from their state only one token at a time.
        for piece in [[token] for token in tokens] if memory.tokens else [tokens]:
            ids = torch.tensor([piece], device=self._model.device)
            output = self._model(input_ids=ids, use_cache=True, **{self._cache_name: memory.cache}, **self._options)
            memory.cache = output[self._cache_name]
        memory.tokens += tokens
        logits: torch.Tensor = output.logits[0, -1]
        return logits.float().cpu()

    def rewind(self, memory: Memory, length: int) -> None:
        if length < len(memory.tokens):
            memory.tokens, memory.cache = [], None


@torch.inference_mode()
def forward_for(model: Any) -> Forward:
    """`Packed` if, on a short trial, it gives what the model gives by itself. Otherwise `OneByOne`."""
    config = model.config.get_text_config()
    ordinary = set(getattr(config, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
    # These rescale positions by the longest in the row, so one sequence would change another's reply.
    rescaled = any(kind in str(getattr(config, "rope_parameters", "")) for kind in ("longrope", "dynamic"))
    if not ordinary or rescaled or not model.is_backend_compatible():
        return OneByOne(model)
    own_attention, tokens = model.config._attn_implementation, [11, 12, 13, 14, 15]
    expected = model(input_ids=torch.tensor([tokens], device=model.device)).logits[0, -1].float().cpu()
    packed, memory = Packed(model), Memory(len(tokens))
    try:
        model.set_attn_implementation(_ATTENTION)
        packed([(Memory(2), [21, 22]), (memory, tokens[:3])])
        difference = (packed([(memory, tokens[3:])])[0] - expected).norm() / expected.norm()
    except (NotImplementedError, TypeError, ValueError, RuntimeError, AttributeError):
        difference = torch.tensor(torch.inf)
    if not memory.layers or not difference < (1e-3 if model.dtype == torch.float32 else 0.1):
        model.set_attn_implementation(own_attention)
        return OneByOne(model)
    packed.token_bytes = sum(tensor.nbytes for pair in memory.layers.values() for tensor in pair) // len(tokens)
    return packed
