"""What the model keeps of the tokens that it has read. Sequences with a long common start keep it once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch.nn.functional import pad

# Keys and values grow by so many tokens at a time, and the rest is masked. On a CPU each new shape in bfloat16
# compiles a routine of its own, and a slice of a longer tensor is copied.
GROWTH = 128
_SPARE_SHARE = 0.25  # Places that no sequence uses any more may come to this much of the others.

Pair = tuple[torch.Tensor, torch.Tensor]  # Keys and values, by head and then by place.
Layers = dict[Any, Pair]


def grown(size: int) -> int:
    return size + -size % GROWTH


@dataclass(eq=False)
class Shelf:
    """The keys and values of one sequence or several, in the order in which they were read."""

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

    def copied(self, places: list[int]) -> "Shelf":
        index = torch.tensor(places, dtype=torch.long)
        return Shelf({layer: taken(pair, index) for layer, pair in self.layers.items()}, len(places))


def taken(pair: Pair, places: torch.Tensor) -> Pair:
    places = places.to(pair[0].device)
    return pair[0].index_select(1, places), pair[1].index_select(1, places)


@dataclass(eq=False)
class Memory:
    """The tokens that the model has read of one sequence, and where on its shelf each one is."""

    capacity: int  # The most tokens that it may come to hold.
    tokens: list[int] = field(default_factory=list)
    places: list[int] = field(default_factory=list)
    shelf: Shelf = field(default_factory=Shelf)
    cache: Any = None

    def join(self, other: "Memory", count: int) -> None:
        """Start with the first `count` tokens of `other`, on its shelf."""
        self.tokens, self.places, self.shelf = other.tokens[:count], other.places[:count], other.shelf

    def start(self, tokens: list[int], shelf: Shelf) -> None:
        """Start with a shelf that holds just `tokens`."""
        self.tokens, self.places, self.shelf = tokens, list(range(len(tokens))), shelf


class Chunk(NamedTuple):
    memory: Memory
    tokens: list[int]
    guessed: int = 0  # So many of the last tokens are guesses.


def by_shelf(memories: Iterable[Memory]) -> dict[Shelf, list[Memory]]:
    shelves: dict[Shelf, list[Memory]] = {}
    for memory in memories:
        shelves.setdefault(memory.shelf, []).append(memory)
    return shelves


def tidy(memories: Iterable[Memory]) -> None:
    """Move `memories` off shelves that are much taken up by what has ended or was taken back."""
    for shelf, own in by_shelf(memories).items():
        used = set[int]().union(*(memory.places for memory in own))
        if shelf.size - len(used) > max(GROWTH, _SPARE_SHARE * len(used)):
            moved = {place: number for number, place in enumerate(sorted(used))}
            smaller = shelf.copied(list(moved))
            for memory in own:
                memory.shelf, memory.places = smaller, [moved[place] for place in memory.places]
