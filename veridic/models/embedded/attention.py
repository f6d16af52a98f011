"""Attention for sequences that lie end to end in one row, each over keys and values of its own."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn.functional import pad, scaled_dot_product_attention

# Keys and values grow by so many tokens at a time, and the rest is masked. On a CPU each new shape in bfloat16
# compiles a routine of its own, and a slice of a longer tensor is copied.
GROWTH = 128
_FEW_TOKENS = 32  # Up to here, two plain products beat a CPU's fused routine: in bfloat16, for one token, tenfold.

Layers = dict[Any, tuple[torch.Tensor, torch.Tensor]]  # Each layer's keys and values, by head and then by token.


@dataclass(eq=False)
class Memory:
    """The tokens that the model has read of one sequence, and what it keeps of them."""

    capacity: int  # The most tokens that it may come to hold.
    tokens: list[int] = field(default_factory=list)
    layers: Layers = field(default_factory=dict)
    cache: Any = None

    def __post_init__(self) -> None:
        self.capacity += -self.capacity % GROWTH


Chunk = tuple[Memory, list[int]]


def write(memory: Memory, start: int, layers: Layers, count: int) -> None:
    """Copy the first `count` positions of `layers` into `memory`, from `start` on."""
    for layer, (key, value) in layers.items():
        _store(memory, layer, start, key[:, :count], value[:, :count])


def _store(
    memory: Memory, layer: Any, start: int, key: torch.Tensor, value: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    end = start + key.shape[1]
    keys, values = memory.layers.get(layer) or (key[:, :0], value[:, :0])
    if keys.shape[1] < end:
        more = (0, 0, 0, end + -end % GROWTH - keys.shape[1])
        keys, values = memory.layers[layer] = pad(keys, more).contiguous(), pad(values, more).contiguous()
    keys[:, start:end], values[:, start:end] = key, value
    return keys, values


class Step:
    """One pass over `chunks`. Its masks are made once, for all layers."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self._memories, self._sizes = [memory for memory, _ in chunks], [len(tokens) for _, tokens in chunks]
        self._masks: dict[object, torch.Tensor] = {}

    def attend(self, layer: Any, *states: torch.Tensor, scale: float, window: int | None) -> torch.Tensor:
        outputs = []
        for memory, query, key, value in zip(
            self._memories, *(each[0].split(self._sizes, 1) for each in states), strict=True
        ):
            heads, count, width = query.shape
            keys, values = _store(memory, layer, len(memory.tokens), key, value)
            if count <= _FEW_TOKENS and query.is_cpu:  # The heads that share keys are rows of one product.
                mask = self._mask(memory, count, keys, window, heads // len(keys))
                scores = torch.baddbmm(mask, query.reshape(len(keys), -1, width), keys.mT, alpha=scale)
                outputs.append(torch.bmm(scores.softmax(2), values).view(heads, count, -1))
            else:
                given = query[None], keys[None], values[None], self._mask(memory, count, keys, window, 1)
                outputs.append(scaled_dot_product_attention(*given, scale=scale, enable_gqa=True)[0])
        return torch.cat(outputs, 1).transpose(0, 1).contiguous()[None]

    def _mask(self, memory: Memory, count: int, keys: torch.Tensor, window: int | None, times: int) -> torch.Tensor:
        key = memory, keys.shape[1], window, times
        if key not in self._masks:
            start = len(memory.tokens)
            seen = torch.ones(count, keys.shape[1], dtype=torch.bool, device=keys.device).tril(start)
            seen = seen.triu(start + 1 - window) if window else seen
            self._masks[key] = keys.new_zeros(seen.shape).masked_fill(~seen, -torch.inf).repeat(times, 1)
        return self._masks[key]


def attend(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    *,
    step: Step,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **others: Any,
) -> tuple[torch.Tensor, None]:
    """For transformers' attention interface."""
    if any(others.get(feature) is not None for feature in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError
    return step.attend(module, query, key, value, scale=scaling or query.shape[3] ** -0.5, window=sliding_window), None
