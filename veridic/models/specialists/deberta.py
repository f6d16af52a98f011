"""DeBERTa's attention with less work, and the same scores."""

from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention


def narrow_positions(model: Any) -> None:
    """Project only the relative positions in use. Projecting all 512 in each layer dominates on a short text."""
    for layer in _layers(model):
        layer.attention.self.register_forward_pre_hook(_to_those_in_use, with_kwargs=True)


def settle_attention(model: Any) -> None:
    """Give each frozen layer the faster attention below."""
    layers = _layers(model)
    for layer in layers:
        own = layer.attention.self
        is_usual = own.share_att_key and set(own.pos_att_type) == {"c2p", "p2c"}
        if is_usual and not any(weight.requires_grad for weight in own.parameters()):
            layer.attention.self = _Settled(own, model.base_model.encoder.get_rel_embedding().detach())
            if layer is layers[-1] and hasattr(model, "pooler"):  # A classifier reads only the first token.
                layer.register_forward_pre_hook(_for_the_first_token, with_kwargs=True)


class _Settled(torch.nn.Module):
    """Projects the relative positions once, and passes their scores as the bias of one fused attention call."""

    def __init__(self, own: Any, table: torch.Tensor) -> None:
        super().__init__()
        self.query_proj, self.key_proj, self.value_proj = own.query_proj, own.key_proj, own.value_proj
        self.train(own.training)
        self._heads, self._dropout = own.num_attention_heads, own.dropout.p
        self._scale = (3 * own.attention_head_size) ** -0.5
        self._queries, self._keys = (
            self._by_head(projection(table[None])).contiguous() * self._scale
            for projection in (own.query_proj, own.key_proj)
        )

    def _by_head(self, rows: torch.Tensor) -> torch.Tensor:
        return rows.unflatten(2, (self._heads, -1)).transpose(1, 2)

    def forward(
        self, rows: torch.Tensor, mask: torch.Tensor, _weights: bool, *, query_states: Any, relative_pos: Any, **_: Any
    ) -> tuple[torch.Tensor, None]:
        query, key, value = (self._by_head(each(rows)) for each in (self.query_proj, self.key_proj, self.value_proj))
        asking = None if query_states is None else query_states.shape[1]
        query, count = query[:, :, :asking], self._keys.shape[2]
        places = (relative_pos[:, :asking] + count // 2).clamp(0, count - 1)
        first, last = map(int, places.aminmax())
        places = (places - first).expand(*query.shape[:2], -1, -1)
        bias = query.matmul(self._keys[:, :, first : last + 1].mT).gather(3, places)
        bias.add_(self._queries[:, :, first : last + 1].matmul(key.mT).gather(2, places))
        if not (present := mask[:, :, :1].bool()).all():
            bias.add_(torch.where(present, 0.0, -torch.inf))
        read = scaled_dot_product_attention(query, key, value, bias, self._dropout * self.training, scale=self._scale)
        return read.transpose(1, 2).flatten(2), None


def _layers(model: Any) -> list[Any]:
    is_relative = model.config.model_type == "deberta-v2" and model.config.relative_attention
    return list(model.base_model.encoder.layer) if is_relative else []


def _to_those_in_use(attention: Any, args: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    table = given["rel_embeddings"]
    middle = len(table) // 2
    attention.pos_ebd_size = span = min(middle, int(given["relative_pos"].max()) + 1)
    return args, given | {"rel_embeddings": table[middle - span : middle + span]}


def _for_the_first_token(_layer: Any, args: Any, given: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    return args, given | {"query_states": args[0][:, :1]}
