"""Fusing linear layers that take the same input into one. The input is converted once, and there are fewer calls."""

from collections.abc import Callable
from typing import cast

import torch

Maker = Callable[[torch.nn.Linear], torch.nn.Module]

# The layers to fuse, by the ends of their names in transformers.
_TOGETHER = (
    (".q_proj", ".k_proj", ".v_proj"),
    (".gate_proj", ".up_proj"),
    (".query_proj", ".key_proj", ".value_proj"),
)


class _Fused:
    """The fused layer. The first part to be called computes all outputs, and the others collect theirs."""

    def __init__(self, layers: list[torch.nn.Linear], made: Maker) -> None:
        self._sizes, biases = [layer.out_features for layer in layers], [layer.bias for layer in layers]
        joined = torch.nn.Linear(layers[0].in_features, sum(self._sizes), bias=False, device="meta")
        joined.weight = torch.nn.Parameter(torch.cat([layer.weight for layer in layers]), requires_grad=False)
        if biases[0] is not None:
            joined.bias = torch.nn.Parameter(torch.cat(list[torch.Tensor](biases)), requires_grad=False)
        self._layer, self._waiting = made(joined), dict[int, tuple[torch.Tensor, torch.Tensor]]()

    def part(self, number: int, rows: torch.Tensor) -> torch.Tensor:
        if number not in self._waiting or self._waiting[number][0] is not rows:
            self._waiting = {n: (rows, out) for n, out in enumerate(self._layer(rows).split(self._sizes, -1))}
        return self._waiting.pop(number)[1]


class _Part(torch.nn.Module):
    weight = None

    def __init__(self, fused: _Fused, number: int) -> None:
        super().__init__()
        self._fused, self._number = fused, number

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self._fused.part(self._number, rows)


def fuse(model: torch.nn.Module, made: Maker) -> None:
    """For inference, on one thread at a time. `made` turns each joined layer into the one that runs."""
    plain = {name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear}
    for ends in _TOGETHER:
        for stem in sorted(name.removesuffix(ends[0]) for name in plain if name.endswith(ends[0])):
            if plain.issuperset(names := [stem + end for end in ends]):
                layers = [cast(torch.nn.Linear, model.get_submodule(name)) for name in names]
                if len({(layer.in_features, layer.bias is None) for layer in layers}) == 1:
                    fused = _Fused(layers, made)
                    for number, name in enumerate(names):
                        model.set_submodule(name, _Part(fused, number))
