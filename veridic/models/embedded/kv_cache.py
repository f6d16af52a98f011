"""The keys and values of running requests. Sequences with a long common prefix share one cache, and so its slots."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad

# A cache grows by this many slots at a time, and attention masks the unused ones. Exact sizes would be slower on a CPU,
# which compiles a bfloat16 kernel for each new shape, and copies any slice of a longer tensor.
GROWTH = 128
_SPARE_SHARE = 0.25  # A cache is compacted once its dead slots exceed this share of its live ones.

Pair = tuple[torch.Tensor, torch.Tensor]  # Keys and values, each of shape (heads, slots, head size).
Layers = dict[Any, Pair]


def grown(size: int) -> int:
    return size + -size % GROWTH


@dataclass(eq=False)
class KVCache:
    """The keys and values of one sequence or several. Each token that is read takes the next slot."""

    layers: Layers = field(default_factory=dict)
    size: int = 0

    def store(self, layer: Any, start: int, key: torch.Tensor, value: torch.Tensor) -> Pair:
        end = start + key.shape[1]
        keys, values = self.layers.get(layer) or (key[:, :0], value[:, :0])
        if keys.shape[1] < end:
            more = (0, 0, 0, grown(end) - keys.shape[1])
            keys, values = self.layers[layer] = pad(keys, more).contiguous(), pad(values, more).contiguous()
        keys.narrow(1, start, end - start).copy_(key)
        values.narrow(1, start, end - start).copy_(value)
        return keys, values

    def copied(self, slots: list[int]) -> "KVCache":
        index = torch.tensor(slots, dtype=torch.long)
        return KVCache({layer: taken(pair, index) for layer, pair in self.layers.items()}, len(slots))


def taken(pair: Pair, slots: torch.Tensor) -> Pair:
    slots = slots.to(pair[0].device)
    return pair[0].index_select(1, slots), pair[1].index_select(1, slots)


@dataclass(eq=False)
class Sequence:
    """The tokens that the model has read of one request, and the slot of each in the cache."""

    capacity: int  # The most tokens that it may come to hold.
    tokens: list[int] = field(default_factory=list)
    slots: list[int] = field(default_factory=list)
    cache: KVCache = field(default_factory=KVCache)
    model_cache: Any = None  # The model's own kind of cache, for a model that cannot be batched.

    def join(self, other: "Sequence", count: int) -> None:
        """Take the first `count` tokens of `other` as a prefix, and share its cache."""
        self.tokens, self.slots, self.cache = other.tokens[:count], other.slots[:count], other.cache

    def reset(self, tokens: list[int], cache: KVCache) -> None:
        """Take `tokens` as a prefix, with a cache that holds just them."""
        self.tokens, self.slots, self.cache = tokens, list(range(len(tokens))), cache


class Chunk(NamedTuple):
    """The tokens that one step adds to a sequence."""

    sequence: Sequence
    tokens: list[int]
    speculative: int = 0  # How many of the last tokens are speculative.


def by_cache(sequences: Iterable[Sequence]) -> dict[KVCache, list[Sequence]]:
    caches: dict[KVCache, list[Sequence]] = {}
    for sequence in sequences:
        caches.setdefault(sequence.cache, []).append(sequence)
    return caches


def compact(sequences: Iterable[Sequence]) -> None:
    """Move `sequences` to smaller caches where finished requests and rejected tokens have left many dead slots."""
    for cache, own in by_cache(sequences).items():
        used = set[int]().union(*(sequence.slots for sequence in own))
        if cache.size - len(used) > max(GROWTH, _SPARE_SHARE * len(used)):
            moved = {slot: number for number, slot in enumerate(sorted(used))}
            smaller = cache.copied(list(moved))
            for sequence in own:
                sequence.cache, sequence.slots = smaller, [moved[slot] for slot in sequence.slots]
