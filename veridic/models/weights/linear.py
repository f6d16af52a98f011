"""Faster linear layers for a CPU: in oneDNN's own weight layout, and in a narrower number type than the rest.

PyTorch's default kernel repacks a layer's weights at every call. In a small batch that is most of the work, so these
layers pack them once.
"""

import math
import re
from functools import cache
from typing import Any, cast

import torch

from veridic.models.weights.fusing import Maker, fuse

_USUAL_ROWS = 16
_HEAD_WIDTH = 16  # A layer with fewer outputs is a classification head. It is cheap, and keeps its precision.
_MIXED = 64  # The block size of the rotation, which spreads an outlier over this many inputs.
_ROUNDING = 2.0**23  # Adding this to a float32 rounds it, and leaves the integer in its lowest bits.


class LaidOutLinear(torch.nn.Module):
    """For inference only. The operations are those that `torch.compile` emits for frozen weights."""

    weight = None

    def __init__(self, layer: torch.nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach().to(dtype), _USUAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.detach().to(dtype)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        out = torch.ops.mkldnn._linear_pointwise(rows.to(self._weight.dtype), self._weight, self._bias, "none", [], "")
        return cast(torch.Tensor, out.to(rows.dtype))


class TwoWayLinear(torch.nn.Module):
    """A frozen layer for training. Gradients pass back through a second, transposed copy of its weights."""

    weight = None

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
    """For inference only. Each token has its own scale, so a result does not depend on the rest of its batch.

    A transformer's activations have a few large outliers, beside which the rest would round to zero. So inputs and
    weights are both rotated first. That spreads the outliers, and does not change the product.
    """

    weight = None

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        # Without VNNI, two products are added in 16 bits, which 8-bit weights would overflow.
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
    """The rows, rotated and scaled to at most `largest`, and the scale of each."""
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
    """Give `model` the fastest linear layers for inference here. With int8, everything else runs in float32."""
    if has_routines(next(model.parameters()).device, dtype):
        is_int8 = dtype == torch.int8
        made: Maker = Int8Linear if is_int8 else lambda layer: LaidOutLinear(layer, dtype)
        fuse(model.requires_grad_(False), made)
        _replace(model, made)
        for weight in model.parameters():  # Copy the rest, so that the memory-mapped file can be released.
            weight.data = weight.data.clone()
        if is_int8:
            model.float()
    elif dtype != next(model.parameters()).dtype:
        narrow(model.requires_grad_(False), dtype)


def narrow(model: torch.nn.Module, dtype: torch.dtype) -> None:
    """Make the frozen linear layers multiply in `dtype`. Those that are being trained stay as they are."""
    _replace(model, lambda layer: NarrowLinear(layer, dtype))


def lay_out_for_training(model: torch.nn.Module, dtype: torch.dtype, below: str | None) -> None:
    """Pack the frozen linear layers. No gradient reaches those whose names match `below`, so they need no way back."""
    if below:
        _replace(model, lambda layer: LaidOutLinear(layer, dtype), below)
    _replace(model, lambda layer: TwoWayLinear(layer, dtype))


def _replace(model: torch.nn.Module, made: Maker, names: str = ".*") -> None:
    """One layer at a time, so that the model's weights are never in memory twice."""
    layers = model.named_modules()
    plain = (name for name, layer in layers if type(layer) is torch.nn.Linear and re.fullmatch(names, name))
    for name in [name for name in plain if ".lora_" not in name]:  # peft needs its own layers unchanged.
        layer = cast(torch.nn.Linear, model.get_submodule(name))
        if not layer.weight.requires_grad and layer.out_features >= _HEAD_WIDTH:
            model.set_submodule(name, made(layer))
