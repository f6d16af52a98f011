"""Savings of time and of memory that leave a reader's scores as they are."""

from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from transformers.activations import NewGELUActivation


def narrow_positions(model: Any) -> None:
    """DeBERTa projects all its 512 relative positions in every layer, which is most of the work on a short text."""
    for attention in _relative_attentions(model):
        attention.register_forward_pre_hook(_to_those_in_use, with_kwargs=True)


@torch.no_grad()
def keep_positions(model: Any) -> None:
    """In a layer that is not being trained, their projections never change."""
    for attention in _relative_attentions(model):
        if attention.share_att_key and not any(weight.requires_grad for weight in attention.parameters()):
            table = model.base_model.encoder.get_rel_embedding()
            attention.pos_key_proj = _Projected(attention.key_proj(table))
            attention.pos_query_proj = _Projected(attention.query_proj(table))
            attention.share_att_key = False


class _Projected(torch.nn.Module):
    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        self._table = table

    def forward(self, in_use: torch.Tensor) -> torch.Tensor:
        middle, span = len(self._table) // 2, in_use.shape[1] // 2
        return self._table[None, middle - span : middle + span]


def _relative_attentions(model: Any) -> list[Any]:
    is_relative = model.config.model_type == "deberta-v2" and model.config.relative_attention
    return [layer.attention.self for layer in model.base_model.encoder.layer] if is_relative else []


def _to_those_in_use(attention: Any, args: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    table = given["rel_embeddings"]
    middle = len(table) // 2
    attention.pos_ebd_size = span = min(middle, int(given["relative_pos"].max()) + 1)
    return args, given | {"rel_embeddings": table[middle - span : middle + span]}


def fuse_activations(model: Any) -> None:
    """T5 spells its GELU out in eight operations. torch has one for the same formula."""
    for name in [name for name, module in model.named_modules() if type(module) is NewGELUActivation]:
        model.set_submodule(name, torch.nn.GELU(approximate="tanh"))


def leave_vocabulary_on_disk(model: Any, folder: Path) -> None:
    """A vocabulary can be half of a model. Mapped from a 16-bit file, only the words that are read take memory."""
    table, file = model.get_input_embeddings(), folder / "model.safetensors"
    if model.device.type != "cpu" or model.can_generate() or not file.exists():  # One that writes uses every word.
        return
    name = next(name for name, weight in model.named_parameters() if weight is table.weight)
    with safe_open(file, "pt") as stored:
        if name in stored.keys():  # noqa: SIM118 - it is no dict
            table.weight = torch.nn.Parameter(stored.get_tensor(name), requires_grad=False)
            table.register_forward_hook(lambda _table, _ids, rows: rows.float())
