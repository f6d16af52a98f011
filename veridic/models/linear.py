"""Linear layers in oneDNN's own weight layout, for float32 on a CPU.

The default routine lays a layer's weights out afresh at every call, which is most of the work when only a few
sequences take a step together.
"""

from typing import cast

import torch

_USUAL_ROWS = 16


class LaidOutLinear(torch.nn.Module):
    """For inference only. The operations are those that `torch.compile` emits for frozen weights."""

    def __init__(self, layer: torch.nn.Linear) -> None:
        super().__init__()
        self._weight = torch.ops.mkldnn._reorder_linear_weight(layer.weight.detach(), _USUAL_ROWS)
        self._bias = None if layer.bias is None else layer.bias.detach()

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, "none", [], "")


def lay_out(model: torch.nn.Module) -> None:
    """Replace the model's plain linear layers, one at a time, so that its weights are never in memory twice."""
    if not torch.backends.mkldnn.is_available() or not torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        return
    for name in [name for name, layer in model.named_modules() if type(layer) is torch.nn.Linear]:
        layer = cast(torch.nn.Linear, model.get_submodule(name))
        if layer.weight.device.type == "cpu" and layer.weight.dtype == torch.float32:
            model.set_submodule(name, LaidOutLinear(layer))
