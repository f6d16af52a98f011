"""The reader with an adapter and heads that can learn."""

from collections.abc import Sequence
from pathlib import Path

import torch
from peft import LoraConfig
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from veridic.errors import UsageError
from veridic.models.embedded.hardware import training_dtype
from veridic.models.weights.linear import NarrowLinear, TwoWayLinear, has_routines
from veridic.models.weights.lora import HEADS, WEIGHTS, WORDING, Lora
from veridic.reader import weights
from veridic.reader.heads import Heads
from veridic.reader.tokens import Tokens
from veridic.reader.wording import BASE
from veridic.train.reader import examples
from veridic.train.reader.examples import Example
from veridic.train.reader.losses import loss_of

Batch = Sequence[tuple[Example, Tokens]]

_RANK, _SCALE = 16, 2
_IN_PEFT = "base_model.model."
_ENTAILS = [0, 1, 1, 0, 1, 0, 0, 1, 1]  # The row of the base model's classifier from which each verdict starts.
_USUAL_EXAMPLES = 6


class _Adapted(nn.Module):
    """A LoRA layer with peft's weight names. peft's own cannot wrap oneDNN weights, and copies its outputs twice."""

    def __init__(self, layer: nn.Linear, dtype: torch.dtype) -> None:
        super().__init__()
        self.base = (TwoWayLinear if has_routines(layer.weight.device, dtype) else NarrowLinear)(layer, dtype)
        self.lora_A = nn.Linear(layer.in_features, _RANK, bias=False, device=layer.weight.device)
        self.lora_B = nn.Linear(_RANK, layer.out_features, bias=False, device=layer.weight.device)
        nn.init.zeros_(self.lora_B.weight)

    def forward(self, given: Tensor) -> Tensor:
        rows = given.flatten(0, -2)
        down, up = (each.weight.to(rows).T for each in (self.lora_A, self.lora_B))
        summed: Tensor = self.base(rows).addmm_(rows @ down, up, alpha=_SCALE)
        return summed.unflatten(0, given.shape[:-1])


class Learner(nn.Module):
    """The upper `layers` get an adapter, with the weights of `start` where it has them, and otherwise zero."""

    def __init__(self, base: Path, start: Lora | None, layers: int, device: torch.device) -> None:
        super().__init__()
        encoder, dtype = weights.mapped(base, None).encoder, training_dtype(device)
        self.body, self.heads = encoder.deberta, Heads(encoder.classifier.in_features)
        self.heads.pair.weight.data = encoder.classifier.weight[_ENTAILS] / 2
        nn.init.zeros_(self.heads.token.weight)
        nn.init.constant_(self.heads.token.bias, -3.0)
        self._weights = weights.moved(weights.Weights(encoder, self.heads), device)
        self._adapted = list(range(len(self.body.encoder.layer)))[-layers:]
        for number, layer in enumerate(self.body.encoder.layer):
            if number not in self._adapted:
                weights.frozen(layer, self.body.table(), dtype)
                continue
            layer.float().multiplies_in = dtype
            for name, part in list(layer.named_modules()):
                if isinstance(part, nn.Linear):
                    layer.set_submodule(name, _Adapted(part, dtype))
        if start:
            self._restore(start)

    def _restore(self, start: Lora) -> None:
        stored = {name.removeprefix(_IN_PEFT): each for name, each in load_file(start.folder / WEIGHTS).items()}
        if not start.has_heads or self.body.load_state_dict(stored, strict=False).unexpected_keys:
            raise UsageError(f"{start.folder} is no reader with heads, or it adapts more than the upper --layers.")
        self.heads.load_state_dict(load_file(start.folder / HEADS))

    def outputs(self, batch: Batch) -> list[tuple[Tensor, ...]]:
        """The heads' outputs for each example."""
        return list(zip(*(each.cpu() for each in self._weights.outputs([tokens for _, tokens in batch])), strict=True))

    def loss(self, batch: Batch) -> torch.Tensor:
        losses = [loss_of(*pair, *own) for pair, own in zip(batch, self.outputs(batch), strict=True)]
        return torch.stack(losses).sum() / (len(batch) * _USUAL_EXAMPLES) ** 0.5

    def save(self, folder: Path) -> None:
        names = ["dense", "key_proj", "query_proj", "value_proj"]
        config = LoraConfig(r=_RANK, lora_alpha=_SCALE * _RANK, target_modules=names, layers_to_transform=self._adapted)
        config.base_model_name_or_path, config.target_modules = BASE, names  # It made a set, whose order varies.
        config.save_pretrained(str(folder))
        adapter = {_IN_PEFT + name: each.half() for name, each in self.body.state_dict().items() if ".lora_" in name}
        save_file(adapter, folder / WEIGHTS)
        save_file(self.heads.state_dict(), folder / HEADS)
        used = {"format", "format_version", "before_answer", "before_context", "question"}
        (folder / WORDING).write_text(examples.WORDING.model_dump_json(include=used, indent=1) + "\n", "utf-8")
