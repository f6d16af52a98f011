"""Savings of time and of memory that leave a reader's scores as they are."""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers.activations import NewGELUActivation


def fuse_activations(model: Any) -> None:
    """T5 spells its GELU out in eight operations. torch has one for the same formula."""
    for name in [name for name, module in model.named_modules() if type(module) is NewGELUActivation]:
        model.set_submodule(name, torch.nn.GELU(approximate="tanh"))


def keep_bias_by_head(model: Any) -> None:
    """Store T5's position bias head by head. Otherwise every layer copies it into that order."""
    for name, table in model.named_modules():
        if name.endswith(".relative_attention_bias"):
            table.register_forward_hook(lambda _table, _ids, bias: bias.movedim(-1, 0).contiguous().movedim(0, -1))


def leave_vocabulary_on_disk(model: Any, folder: Path) -> None:
    """Memory-map the embedding table, which can be half of a model. Only the tokens that occur then take memory."""
    table, file = model.get_input_embeddings(), folder / "model.safetensors"
    if model.device.type != "cpu" or model.can_generate() or not file.exists():  # Generating needs all of it.
        return
    name = next(name for name, weight in model.named_parameters() if weight is table.weight)
    with safe_open(file, "pt") as stored:
        if name in stored.keys():  # noqa: SIM118 - it is no dict
            table.weight = torch.nn.Parameter(stored.get_tensor(name), requires_grad=False)
            table.register_forward_hook(lambda _table, _ids, rows: rows.float())
