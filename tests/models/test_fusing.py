import pytest
import torch

from veridic.models.weights.fusing import fuse


@pytest.mark.parametrize(("biases", "layers"), [((True, True), 1), ((False, False), 1), ((True, False), 0)])
def test_fused_layers_give_their_own_outputs_whatever_the_order_of_calls(biases, layers):
    gate, up = (torch.nn.Linear(8, width, bias=bias) for width, bias in zip((4, 6), biases, strict=True))
    model, made = torch.nn.ModuleDict({"mlp": torch.nn.ModuleDict({"gate_proj": gate, "up_proj": up})}), []
    fuse(model, lambda layer: made.append(layer) or layer)
    assert len(made) == layers
    one, other = torch.randn(3, 8), torch.randn(2, 8)
    calls = [("gate_proj", one), ("up_proj", one), ("up_proj", one), ("gate_proj", other), ("up_proj", one)]
    for name, rows in calls:
        torch.testing.assert_close(model.mlp[name](rows), {"gate_proj": gate, "up_proj": up}[name](rows))
