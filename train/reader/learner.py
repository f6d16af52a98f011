"""The reader with an adapter and heads that can learn."""

from pathlib import Path

import torch
from peft import LoraConfig
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from veridic.errors import UsageError
from veridic.models.embedded.hardware import training_dtype
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.linear import NarrowLinear, TwoWayLinear, has_routines
from veridic.models.weights.lora import HEADS, WEIGHTS, WORDING, Lora
from veridic.reader import weights
from veridic.reader.heads import Heads
from veridic.train.reader import examples
from veridic.train.reader.losses import Scores, scores_of
from veridic.train.reader.targets import Targets

_RANK, _SCALE = 16, 2
_IN_PEFT = "base_model.model."
_ENTAILS = [0, 1, 1, 0, 1, 0, 0, 1, 1]  # The row of the base model's classifier from which each verdict starts.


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
    """Every layer gets an adapter, with the weights of `start` where it has them, and otherwise zero."""

    def __init__(self, base: ModelFiles, start: Lora | None, device: torch.device) -> None:
        super().__init__()
        self._base = base.name
        encoder, dtype = weights.mapped(base.with_weights(), None).encoder, training_dtype(device)
        self.body, self.heads = encoder.deberta, Heads(encoder.classifier.in_features)
        self.heads.pair.weight.data = encoder.classifier.weight[_ENTAILS] / 2
        nn.init.zeros_(self.heads.token.weight)
        nn.init.constant_(self.heads.token.bias, -3.0)
        self.reading = weights.moved(weights.Weights(encoder, self.heads), device)
        for layer in self.body.encoder.layer:
            layer.float().multiplies_in = dtype
            for name, part in list(layer.named_modules()):
                if isinstance(part, nn.Linear):
                    layer.set_submodule(name, _Adapted(part, dtype))
        if start:
            self._restore(start)

    def _restore(self, start: Lora) -> None:
        stored = {name.removeprefix(_IN_PEFT): each for name, each in load_file(start.folder / WEIGHTS).items()}
        if not start.has_heads or self.body.load_state_dict(stored, strict=False).unexpected_keys:
            raise UsageError(f"{start.folder} is no reader with heads for {self._base}.")
        self.heads.load_state_dict(load_file(start.folder / HEADS))

    def scores(self, targets: Targets) -> Scores:
        return scores_of(targets, *self.heads(*self.reading.encoder(targets.ids, targets.present)))

    def save(self, folder: Path) -> None:
        names = ["dense", "key_proj", "query_proj", "value_proj"]
        config = LoraConfig(r=_RANK, lora_alpha=_SCALE * _RANK, target_modules=names)
        config.base_model_name_or_path, config.target_modules = self._base, names  # It made a set, whose order varies.
        config.save_pretrained(str(folder))
        adapter = {_IN_PEFT + name: each.half() for name, each in self.body.state_dict().items() if ".lora_" in name}
        save_file(adapter, folder / WEIGHTS)
        save_file({name: each.half() for name, each in self.heads.state_dict().items()}, folder / HEADS)
        (folder / WORDING).write_text(
            examples.WORDING.model_dump_json(exclude={"favor", "against", "topic"}, indent=1) + "\n", "utf-8"
        )
