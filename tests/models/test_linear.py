import os
import subprocess
import sys

import pytest
import torch

from veridic.errors import UsageError
from veridic.models.embedded import hardware
from veridic.models.weights.linear import Int8Linear

from support.precisions import NARROW

needs_int8 = pytest.mark.skipif("int8" not in NARROW, reason="int8 needs an x86 CPU")


@needs_int8
@pytest.mark.parametrize(("width", "bias"), [(256, True), (960, False), (50, True), (33, True)])
def test_int8_is_close_to_float32_and_no_row_moves_another(width, bias):
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(width, 48, bias=bias).requires_grad_(False), torch.randn(2, 5, width)
    rows[0, 0], rows[1, 1] = 0, rows[1, 1] * 1000
    rounded = Int8Linear(layer)
    errors = (rounded(rows) - layer(rows)).norm(dim=2)
    assert (errors <= 0.03 * layer(rows).norm(dim=2) + 1e-6).all()
    assert torch.allclose(rounded(rows)[0, 2:4], rounded(rows[0, 2:4]), atol=1e-5)


@needs_int8
def test_rotating_lessens_what_one_huge_input_costs_the_others(monkeypatch):
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(256, 48).requires_grad_(False), torch.randn(8, 256)
    layer.weight[:, 7], rows[:, 7] = 0, 200
    rotated = (Int8Linear(layer)(rows) - layer(rows)).norm()
    monkeypatch.setattr("veridic.models.weights.linear._MIXED", 1)
    assert rotated < 0.6 * (Int8Linear(layer)(rows) - layer(rows)).norm()


def test_int8_is_refused_where_it_cannot_run_and_never_trains():
    with pytest.raises(UsageError, match="x86 CPU"):
        hardware.pick_dtype(torch.device("mps"), "int8")
    assert hardware.training_dtype(torch.device("cpu"), "int8") == hardware.training_dtype(torch.device("cpu"))


def test_bfloat16_runs_on_a_cpu_with_avx2_alone():
    code = """
import torch
from veridic.models.weights.linear import lay_out
model, rows = torch.nn.Sequential(torch.nn.Linear(32, 32)).requires_grad_(False), torch.randn(4, 32)
wide = model(rows)
lay_out(model, torch.bfloat16)
assert 0 < (model(rows) - wide).abs().max() < 0.05
"""
    subprocess.run([sys.executable, "-c", code], env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}, check=True)
