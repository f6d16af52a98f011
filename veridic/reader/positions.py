"""DeBERTa's two terms for the distance between tokens: a query against the distance's key, and a key against its query.

There are two ways to the same numbers. In float32 the products are the cost, so each row of the table is multiplied
once, and gathered. In 16 bits gathering is the cost, so each distance is multiplied, and read through a skewed view.
"""

import math
from typing import Any

import torch
from torch import Tensor


def rows_by_distance(length: int, buckets: int, farthest: int) -> Tensor:
    """The table's row for each distance from `-length` to `length`: exact at first, and then logarithmic."""
    exact, distance = buckets // 2, torch.arange(-length, length + 1)
    beyond = (distance.abs().clamp(min=exact) / exact).log() / math.log((farthest - 1) / exact)
    far = ((beyond * (exact - 1)).ceil().long() + exact) * distance.sign()
    return (torch.where(distance.abs() <= exact, distance, far) + buckets).clamp(0, 2 * buckets - 1)


class Positions:
    """For texts of one length. Only the `used` rows of the table are multiplied."""

    def __init__(self, rows: Tensor) -> None:
        self.used, self._length = slice(int(rows[0]), int(rows[-1]) + 1), len(rows) // 2
        self._rows = rows - rows[0]
        self._by_pair: Tensor | None = None

    def bias(self, query: Tensor, key: Tensor, queries: Tensor, keys: Tensor) -> Tensor:
        """From the tokens' vectors, [text, head, token, width], and those of the used rows, [head, row, width]."""
        if query.dtype != torch.float32:
            rising, falling = self._rows[1:], self._rows.flip(0)[1:]
            skewed: Tensor = _Skewed.apply(query @ keys[:, falling].mT, key @ queries[:, rising].mT)
            return skewed
        if self._by_pair is None:
            self._by_pair = self._rows[1:-1].unfold(0, self._length, 1).flip(1)
        rows = self._by_pair.expand(*query.shape[:2], -1, -1)
        return (query @ keys.mT).gather(3, rows).add_((queries @ key.mT).gather(2, rows))


def _by_token(by_distance: Tensor) -> Tensor:
    *outer, length, width = by_distance.shape
    strides, first = (*by_distance.stride()[:-2], width - 1, 1), by_distance.storage_offset() + length - 1
    return by_distance.as_strided((*outer, length, length), strides, first)


class _Skewed(torch.autograd.Function):
    """Autograd's own way back through a strided view is several times slower."""

    @staticmethod
    def forward(context: Any, of_queries: Tensor, of_keys: Tensor) -> Tensor:
        return _by_token(of_keys).mT.contiguous().add_(_by_token(of_queries))

    @staticmethod
    def backward(context: Any, *given: Tensor) -> tuple[Tensor, Tensor]:
        (slopes,) = given
        of_queries, of_keys = slopes.new_zeros((2, *slopes.shape[:-1], 2 * slopes.shape[-1]))
        _by_token(of_queries).copy_(slopes)
        _by_token(of_keys).copy_(slopes.mT)
        return of_queries, of_keys
