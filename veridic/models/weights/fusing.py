"""Linear layers that take the same input, run as one: it is then converted once, and there are fewer calls."""

from collections.abc import Callable
from typing import cast

import torch

Maker = Callable[[torch.nn.Linear], torch.nn.Module]

# The ends of their names, as transformers gives them.
_TOGETHER = (
    (".q_proj", ".k_proj", ".v_proj"),
    (".gate_proj", ".up_proj"),
    (".query_proj", ".key_proj", ".value_proj"),
    (".query", ".key", ".value"),
    (".SelfAttention.q", ".SelfAttention.k", ".SelfAttention.v"),
    (".EncDecAttention.k", ".EncDecAttention.v"),
    (".wi_0", ".wi_1"),
)


class _Whole:
    """Each part's output waits here for its call. A call with any other input computes them all afresh."""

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

    def __init__(self, whole: _Whole, number: int) -> None:
        super().__init__()
        self._whole, self._number = whole, number

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return self._whole.part(self._number, rows)


def fuse(model: torch.nn.Module, made: Maker) -> None:
    """For inference, on one thread at a time. `made` gives the layer that stands for each set."""
    plain = {name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear}
    for ends in _TOGETHER:
        for stem in sorted(name.removesuffix(ends[0]) for name in plain if name.endswith(ends[0])):
            if plain.issuperset(names := [stem + end for end in ends]):
                layers = [cast(torch.nn.Linear, model.get_submodule(name)) for name in names]
                if len({(layer.in_features, layer.bias is None) for layer in layers}) == 1:
                    whole = _Whole(layers, made)
                    for number, name in enumerate(names):
                        model.set_submodule(name, _Part(whole, number))
