"""Attention for packed sequences: they lie end to end in one row, and each attends to its own slots of a KV cache.

Decoding is limited by memory bandwidth, as each step reads every key and value. So sequences that share a cache attend
in one matrix product, which reads their common prefix only once. A mask hides each one's tokens from the others.
"""

from itertools import groupby
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention

from veridic.models.embedded.kv_cache import Chunk, grown, taken

_FEW_TOKENS = 32  # A chunk of up to so many attends together with the others of its cache.
_MOST_SCORES = 2**21  # In one plain product, so that they stay in the CPU's cache.
_NOWHERE = 2**30  # The position of a token that is not the sequence's own.


class _Group:
    """Chunks that share a cache. Their tokens take its next slots."""

    def __init__(self, chunks: list[Chunk]) -> None:
        self._chunks, self._cache = chunks, chunks[0].sequence.cache
        self._start = self._cache.size
        for sequence, tokens, _ in chunks:
            sequence.slots += range(self._cache.size, self._cache.size + len(tokens))
            self._cache.size += len(tokens)
        self.count = self._cache.size - self._start
        self._masks: dict[object, torch.Tensor] = {}
        # A long chunk is limited by arithmetic, so it pays to copy out its own slots and skip the others'.
        own = chunks[0].sequence.slots
        is_apart = _is_long(chunks[0]) and grown(len(own)) < grown(self._cache.size)
        self._only = torch.tensor(own + own[:1] * (grown(len(own)) - len(own))) if is_apart else None

    def attend(self, layer: Any, query: torch.Tensor, *new: torch.Tensor, scale: float, window: int | None) -> Any:
        pair = self._cache.store(layer, self._start, *new)
        keys, values = pair if self._only is None else taken(pair, self._only)
        is_plain = query.is_cpu and query.dtype != torch.float32  # There the fused kernel takes thrice as long.
        # Query heads that share a key head are stacked into one product, unless that would repeat a large mask.
        times = len(query) // len(keys) if is_plain or self.count <= 2 * _FEW_TOKENS else 1
        rows, mask = query.reshape(len(query) // times, -1, query.shape[2]), self._mask(keys, window, times)
        if is_plain:
            heads = max(2, _MOST_SCORES // mask.numel())
            parts = zip(rows.split(heads), keys.split(heads), values.split(heads), strict=True)
            read = torch.cat([torch.baddbmm(mask, q, k.mT, alpha=scale).softmax(2) @ v for q, k, v in parts])
        else:
            given = rows.unsqueeze(0), keys.unsqueeze(0), values.unsqueeze(0), mask
            read = scaled_dot_product_attention(*given, scale=scale, enable_gqa=True)
        return read.reshape(len(query), self.count, -1)

    def _mask(self, keys: torch.Tensor, window: int | None, times: int) -> torch.Tensor:
        """Built once a step, and reused by every layer."""
        if (key := (window, times)) not in self._masks:
            behind = torch.cat([self._distances(chunk, keys.shape[1]) for chunk in self._chunks]).to(keys.device)
            unseen = (behind < 0) | (behind >= (window or _NOWHERE))
            self._masks[key] = keys.new_zeros(unseen.shape).masked_fill(unseen, -torch.inf).repeat(times, 1)
        return self._masks[key]

    def _distances(self, chunk: Chunk, size: int) -> torch.Tensor:
        """How far each key lies behind each of the chunk's tokens."""
        sequence, tokens, _ = chunk
        own = torch.arange(len(sequence.slots), dtype=torch.int32)
        positions = own.new_full((size,), _NOWHERE)
        positions[torch.tensor(sequence.slots) if self._only is None else own] = own
        return own[-len(tokens) :, None] - positions


def _is_long(chunk: Chunk) -> bool:
    return len(chunk.tokens) > _FEW_TOKENS


class Step:
    """The attention of one forward pass over `chunks`, with keys and values in `dtype`."""

    def __init__(self, chunks: list[Chunk], dtype: torch.dtype) -> None:
        self._dtype = dtype
        runs = groupby(chunks, lambda chunk: chunk.sequence if _is_long(chunk) else chunk.sequence.cache)
        self._groups = [_Group(list(run)) for _, run in runs]

    def attend(self, layer: Any, *states: torch.Tensor, scale: float, window: int | None) -> torch.Tensor:
        sizes = [group.count for group in self._groups]
        parts = zip(self._groups, *(each[0].to(self._dtype).split(sizes, 1) for each in states), strict=True)
        outputs = [group.attend(layer, *own, scale=scale, window=window) for group, *own in parts]
        return torch.cat(outputs, 1).transpose(0, 1).contiguous().to(states[0].dtype)[None]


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
    """The function that is registered with transformers' attention interface."""
    if any(others.get(feature) is not None for feature in ("softcap", "s_aux", "position_bias")):
        raise NotImplementedError
    return step.attend(module, query, key, value, scale=scaling or query.shape[3] ** -0.5, window=sliding_window), None
