"""Faster linear layers for a CPU: in oneDNN's own weight layout, and in a narrower number type than the rest.

The default routine lays a layer's weights out afresh at every call, which is most of the work when only a few
sequences take a step together.
"""

from collections.abc import Callable
from typing import cast

import torch

_USUAL_ROWS = 16
_HEAD_WIDTH = 16  # A layer with fewer outputs gives a model's scores, and costs nothing.


class LaidOutLinear(torch.nn.Module):
    """For inference only. The operations are those that `torch.compile` emits for frozen weights."""

    weight = None  # T5 looks at it.

    def __init__(self, layer: torch.nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), _USUAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        out = torch.ops.mkldnn._linear_pointwise(rows.to(self._weight.dtype), self._weight, self._bias, "none", [], "")
        return cast(torch.Tensor, out.to(rows.dtype))


class NarrowLinear(torch.nn.Module):
    """Multiplies in `dtype`, and leaves the sums and norms around it as they are. Gradients pass through it."""

    weight = None

    def __init__(self, layer: torch.nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._weight = layer.weight.detach().to(dtype)
        self._bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(rows.to(self._weight.dtype), self._weight, self._bias).to(rows.dtype)


def lay_out(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """For inference, where this is faster."""
    has_routines = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")
    if has_routines and next(model.parameters()).device.type == "cpu":
        _replace(model.requires_grad_(False), lambda layer: LaidOutLinear(layer, dtype))
        for weight in model.parameters():  # Or these few would keep the whole of a mapped file in memory.
            weight.data = weight.data.clone()
    elif dtype != next(model.parameters()).dtype:
        narrow(model.requires_grad_(False), dtype)


def narrow(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """For training. The layers that learn stay as they are."""
    _replace(model, lambda layer: NarrowLinear(layer, dtype))


def _replace(model: torch.nn.Module, made: Callable[[torch.nn.Linear], torch.nn.Module]) -> None:
    """One layer at a time, so that the model's weights are never in memory twice."""
    plain = (name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear)
    for name in [name for name in plain if ".lora_" not in name]:  # peft looks into its own.
        layer = cast(torch.nn.Linear, model.get_submodule(name))
        if not layer.weight.requires_grad and layer.out_features >= _HEAD_WIDTH:
            model.set_submodule(name, made(layer))
