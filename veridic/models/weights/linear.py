"""Faster linear layers for a CPU: in oneDNN's own weight layout, and in a narrower number type than the rest.

The default routine lays a layer's weights out afresh at every call, which is most of the work when only a few
sequences take a step together.
"""

import math
from functools import cache
from typing import Any, cast

import torch

from veridic.models.weights.fusing import Maker, fuse

_USUAL_ROWS = 16
_HEAD_WIDTH = 16  # A layer with fewer outputs gives a model's scores, and costs nothing.
_MIXED = 64  # Inputs that share an outlier among them.
_ROUNDING = 2.0**23  # Added to a float32, it rounds it, and leaves the whole number in its lowest bits.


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


class TwoWayLinear(torch.nn.Module):
    """For training what lies below it. Gradients pass through a second, transposed copy of its weights."""

    def __init__(self, layer: torch.nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        back = torch.nn.Linear(1, 1, bias=False)
        back.weight.data = layer.weight.T.contiguous()
        self._ways = LaidOutLinear(layer, dtype), LaidOutLinear(back, dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return cast(torch.Tensor, _TwoWays.apply(rows, *self._ways))


class _TwoWays(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, forth: LaidOutLinear, back: LaidOutLinear) -> Any:
        context.back = back
        return forth(rows)

    @staticmethod
    def backward(context: Any, *slopes: torch.Tensor) -> Any:
        return context.back(slopes[0]), None, None


class Int8Linear(torch.nn.Module):
    """For inference only. Each token has a scale of its own, so no other request in its batch moves its rounding.

    A few inputs of a transformer's layer are far larger than the rest, which would round to nothing beside them. So
    inputs and weights alike are first rotated, which spreads those few and leaves the product as it is.
    """

    weight = None

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        # Without VNNI, two products are added in 16 bits, which a weight of 8 would overflow.
        largest = 127 if any(torch.cpu.get_capabilities().get(flag) for flag in ("avx512_vnni", "avx_vnni")) else 63
        scaled, scales = _scaled(layer.weight.detach().float(), largest)
        whole = scaled.round_()
        self._scales, self._zeros = scales.flatten(), torch.zeros(layer.out_features, dtype=torch.long)
        self._offsets = -128 * whole.sum(1) * self._scales  # The fast routine takes its inputs unsigned.
        self._weight = torch.ops.onednn.qlinear_prepack(whole.to(torch.int8), [_USUAL_ROWS, layer.in_features])
        self._bias = None if layer.bias is None else layer.bias.detach().float()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        scaled, scales = _scaled(rows.float(), 127)
        unsigned = scaled.add_(_ROUNDING + 128).view(torch.int32).to(torch.uint8)
        weights = self._weight, self._scales, self._zeros, self._offsets
        out: torch.Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, 0, *weights, 1.0, 0, torch.float32, "none", [], ""
        )
        return out.mul_(scales) if self._bias is None else out.mul_(scales).add_(self._bias)


def _scaled(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Rotated and scaled to at most `largest`, and each row's scale."""
    size = math.gcd(rows.shape[-1], _MIXED)
    rotated = (rows.reshape(-1, size) @ _rotation(size)).view(rows.shape)
    scales = rotated.amin(-1, keepdim=True).neg_().maximum(rotated.amax(-1, keepdim=True)).clamp_(min=1e-12) / largest
    return rotated.div_(scales), scales


@cache
def _rotation(size: int) -> torch.Tensor:
    """A Hadamard matrix."""
    return torch.kron(torch.tensor([[1, 1], [1, -1]]) / 2**0.5, _rotation(size // 2)) if size > 1 else torch.ones(1, 1)


class NarrowLinear(torch.nn.Module):
    """Multiplies in `dtype`, and leaves the sums and norms around it as they are. Gradients pass through it."""

    weight = None

    def __init__(self, layer: torch.nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._weight = layer.weight.detach().to(dtype)
        self._bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(rows.to(self._weight.dtype), self._weight, self._bias).to(rows.dtype)


def has_routines(device: torch.device, dtype: torch.dtype = torch.int8) -> bool:
    """Whether oneDNN multiplies in `dtype` here. With AVX2 alone it has nothing for bfloat16."""
    is_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    has_any = device.type == "cpu" and is_x86 and torch.backends.mkldnn.is_available()
    return has_any and (dtype != torch.bfloat16 or torch.ops.mkldnn._is_mkldnn_bf16_supported())


def lay_out(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """For inference, where this is faster. With int8, all but the linear layers is in float32."""
    if has_routines(next(model.parameters()).device, dtype):
        is_int8 = dtype == torch.int8
        made: Maker = Int8Linear if is_int8 else lambda layer: LaidOutLinear(layer, dtype)
        fuse(model.requires_grad_(False), made)
        _replace(model, made)
        for weight in model.parameters():  # Or these few would keep the whole of a mapped file in memory.
            weight.data = weight.data.clone()
        if is_int8:
            model.float()
    elif dtype != next(model.parameters()).dtype:
        narrow(model.requires_grad_(False), dtype)


def narrow(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """For training. The layers that learn stay as they are."""
    _replace(model, lambda layer: NarrowLinear(layer, dtype))


def _replace(model: torch.nn.Module, made: Maker) -> None:
    """One layer at a time, so that the model's weights are never in memory twice."""
    plain = (name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear)
    for name in [name for name in plain if ".lora_" not in name]:  # peft looks into its own.
        layer = cast(torch.nn.Linear, model.get_submodule(name))
        if not layer.weight.requires_grad and layer.out_features >= _HEAD_WIDTH:
            model.set_submodule(name, made(layer))
