"""What the model has read of finished requests, kept so that a later one with the same start does not read it again.

The pieces form a tree: each holds only the tokens that go beyond its parent. So a stage's demos are held once, however
many rows follow them, and they outlast those rows, since every use of a piece is a use of its parents.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from veridic.models.embedded.memory import Layers, Memory, Shelf

WORTH_SHARING = 16
MOST_PIECES = 64  # A row's next stage follows at once, and a long run should hold no more than a short one.


def common_length(first: list[int], second: list[int]) -> int:
    size = min(len(first), len(second))
    if first[:size] == second[:size]:
        return size
    return next(n for n in range(size) if first[n] != second[n])


@dataclass(eq=False)
class _Piece:
    tokens: list[int]  # The whole sequence. `layers` covers it from `start`.
    start: int
    layers: Layers
    parent: "_Piece | None"

    def lineage(self) -> Iterator["_Piece"]:
        piece: _Piece | None = self
        while piece is not None:
            yield piece
            piece = piece.parent


class Prefixes:
    def __init__(self) -> None:
        self._pieces: dict[_Piece, None] = {}  # The least recently used first, which puts children before parents.

    @property
    def size(self) -> int:
        """In tokens."""
        return sum(len(piece.tokens) - piece.start for piece in self._pieces)

    def known(self, tokens: list[int]) -> int:
        """How many of the first `tokens` are held. That counts as a use."""
        return self._find(tokens)[1]

    def restore(self, memory: Memory, tokens: list[int]) -> None:
        """Start `memory` with as many of the first `tokens` as are held."""
        last, end = self._find(tokens)
        memory.start(tokens[:end], Shelf(size=end))
        for piece in last.lineage() if last else ():
            for layer, pair in piece.layers.items():
                memory.shelf.store(layer, piece.start, *(each[:, : end - piece.start] for each in pair))
            end = piece.start

    def keep(self, memory: Memory) -> None:
        parent, start = self._find(memory.tokens)
        if len(memory.tokens) - start >= WORTH_SHARING:
            layers = memory.shelf.copied(memory.places[start:]).layers
            self._use(_Piece(memory.tokens[:], start, layers, parent))

    def shrink(self, size: int) -> None:
        """Forget the oldest pieces down to `size` tokens. The last one used stays, with its parents."""
        pieces = list(self._pieces)
        spared = 1
        while spared < len(pieces) and pieces[-spared - 1].parent is pieces[-spared]:
            spared += 1
        excess = self.size - size
        for piece in pieces[:-spared]:
            if excess <= 0 and len(self._pieces) <= MOST_PIECES:
                return
            excess -= len(piece.tokens) - piece.start
            del self._pieces[piece]

    def _find(self, tokens: list[int]) -> tuple[_Piece | None, int]:
        """The piece in which the longest held start of `tokens` ends, and the length of that start."""
        matches = [(piece, common_length(piece.tokens, tokens)) for piece in self._pieces]
        matches = [(piece, length) for piece, length in matches if length - piece.start >= WORTH_SHARING]
        if not matches:
            return None, 0
        piece, length = max(matches, key=lambda match: match[1])
        self._use(piece)
        return piece, length

    def _use(self, piece: _Piece) -> None:
        for each in piece.lineage():
            self._pieces.pop(each, None)
            self._pieces[each] = None
