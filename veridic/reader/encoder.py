"""DeBERTa-v3, for reading and for training. Its weights have transformers' names, so PEFT adapters fit both.

It gives transformers' states. It differs in projecting the positions once, and in taking a long text's attention a
few heads at a time, so that their scores stay in the CPU's cache.
"""

from typing import Any, Literal

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from veridic.reader.positions import Positions, rows_by_distance

TAPS = (0.6, 0.8, 1.0)  # The depths that the heads read: an entailment model's last layers say little of single tokens.
_CACHED_SCORES = 2_000_000


class Config(BaseModel):
    """What matters of a config.json."""

    model_type: Literal["deberta-v2"]
    share_att_key: Literal[True]
    position_biased_input: Literal[False]
    vocab_size: int
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    position_buckets: int
    max_position_embeddings: int
    layer_norm_eps: float


def _group(**parts: nn.Module) -> Any:
    return nn.ModuleDict(parts)


class Layer(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, inner = config.hidden_size, config.intermediate_size

        def output(inputs: int) -> Any:
            return _group(dense=nn.Linear(inputs, width), LayerNorm=nn.LayerNorm(width, config.layer_norm_eps))

        projections = _group(**{f"{part}_proj": nn.Linear(width, width) for part in ("query", "key", "value")})
        self.attention = _group(self=projections, output=output(width))
        self.intermediate, self.output = _group(dense=nn.Linear(width, inner)), output(inner)
        self._heads, self._scale = config.num_attention_heads, (3 * width / config.num_attention_heads) ** -0.5
        self._settled: list[Tensor] = []
        self.multiplies_in = torch.float32  # Its linear layers must take that type. Sums and norms stay in float32.

    def settle(self, table: Tensor) -> None:
        """For a layer whose weights will not change, while they are still in float32."""
        self._settled = [each.detach().to(self.multiplies_in).contiguous() for each in self._positions(table)]

    def forward(self, states: Tensor, table: Tensor, positions: Positions, padding: Tensor | None) -> Tensor:
        attended = self._attended(states.to(self.multiplies_in), table, positions, padding)
        states = self.attention.output.LayerNorm(states + self.attention.output.dense(attended))
        fed = self.output.dense(gelu(self.intermediate.dense(states.to(self.multiplies_in))))
        normed: Tensor = self.output.LayerNorm(states + fed)
        return normed

    def _by_head(self, part: str, rows: Tensor) -> Tensor:
        projected: Tensor = self.attention.self[f"{part}_proj"](rows)
        return projected.unflatten(-1, (self._heads, -1)).transpose(-2, -3)

    def _positions(self, table: Tensor) -> list[Tensor]:
        return [self._by_head(part, table) * self._scale for part in ("query", "key")]

    def _attended(self, states: Tensor, table: Tensor, positions: Positions, padding: Tensor | None) -> Tensor:
        step = self._heads if states.is_cuda else max(1, _CACHED_SCORES // (len(states) * states.shape[1] ** 2))
        of_tokens = [self._by_head(part, states).split(step, 1) for part in ("query", "key", "value")]
        of_rows = [each[:, positions.used] for each in self._settled]
        of_rows = of_rows or self._positions(table[positions.used].to(states))
        read = []
        for query, key, value, queries, keys in zip(*of_tokens, *(each.split(step) for each in of_rows), strict=True):
            bias = positions.bias(query, key, queries, keys)
            bias = bias if padding is None else bias.add_(padding.to(bias))
            read.append(scaled_dot_product_attention(query, key, value, bias, scale=self._scale))
        return torch.cat(read, 1).transpose(1, 2).flatten(2)


class Body(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width, self._config, self.checkpointing = config.hidden_size, config, False
        self.embeddings = _group(
            word_embeddings=nn.Embedding(config.vocab_size, width), LayerNorm=nn.LayerNorm(width, config.layer_norm_eps)
        )
        self.encoder = _group(
            layer=nn.ModuleList(Layer(config) for _ in range(config.num_hidden_layers)),
            rel_embeddings=nn.Embedding(2 * config.position_buckets, width),
            LayerNorm=nn.LayerNorm(width, config.layer_norm_eps),
        )

    def table(self) -> Tensor:
        """The vector of each distance."""
        normed: Tensor = self.encoder.LayerNorm(self.encoder.rel_embeddings.weight)
        return normed

    def forward(self, ids: Tensor, present: Tensor) -> list[Tensor]:
        """The states at each of `TAPS`. The vocabulary may lie on the disk, in a narrower number type."""
        table, vocabulary = self.table(), self.embeddings.word_embeddings.weight
        states = self.embeddings.LayerNorm(embedding(ids.to(vocabulary.device), vocabulary).to(table))
        padding = None if present.all() else torch.where(present, 0.0, -torch.inf)[:, None, None].to(table)
        rows = rows_by_distance(ids.shape[1], self._config.position_buckets, self._config.max_position_embeddings)
        given, layers, taps = (table, Positions(rows.to(table.device)), padding), self.encoder.layer, []
        if table.is_cuda:
            torch.backends.cuda.enable_cudnn_sdp(False)  # It plans anew for each shape.
        for depth, layer in enumerate(layers, 1):
            if self.checkpointing:
                states = checkpoint(layer, states, *given, use_reentrant=False)
            else:
                states = layer(states, *given)
            taps += [states for tap in TAPS if round(tap * len(layers)) == depth]
        return taps


class Encoder(nn.Module):
    """With the base model's own head, which gives the logits of entailment and of its lack."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.deberta = Body(config)
        self.pooler = _group(dense=nn.Linear(config.hidden_size, config.hidden_size))
        self.classifier = nn.Linear(config.hidden_size, 2)

    def forward(self, ids: Tensor, present: Tensor) -> tuple[Tensor, list[Tensor]]:
        """A vector for each text, and the tokens' states."""
        taps = self.deberta(ids, present)
        return gelu(self.pooler.dense(taps[-1][:, 0])), taps
