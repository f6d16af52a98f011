"""The one training loop, of the reader and of every student.

It is not transformers' Trainer, whose checkpoints are pickles. Here a checkpoint is one safetensors file.
"""

import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from veridic.errors import UsageError
from veridic.files import drafted

CHECKPOINT_SECONDS = 60
_WARM_UP, _LARGEST_GRADIENT = 0.05, 1.0
Progress = Callable[[int, int, str], None]


def train_steps(
    model: torch.nn.Module,
    rate_of: Callable[[str], float],
    steps: Sequence[Any],
    loss_of: Callable[[Any], torch.Tensor],
    checkpoint: Path,
    progress: Progress,
    prepared: Callable[[Sequence[Any]], Iterable[Sequence[Any]]] = iter,
    seconds: float = math.inf,
) -> list[float]:
    """Train with AdamW, and return each step's loss. It resumes from `checkpoint`, and leaves its last state there.

    `rate_of` gives the peak learning rate of the weight with that name. `prepared` turns the steps that are left into
    their parts, whose gradients are accumulated. If `seconds` run out before the steps, the rate falls with the clock.
    """
    weights = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    peaks = sorted(set(map(rate_of, weights)))
    groups = [{"params": [weights[name] for name in weights if rate_of(name) == peak]} for peak in peaks]
    optimizer = torch.optim.AdamW(groups, weight_decay=0.0)
    losses, saved = _restored(checkpoint, weights, optimizer), time.monotonic()
    started, late = saved, 0.0
    for step, parts in enumerate(prepared(steps[len(losses) :]), len(losses)):
        share, total = min((step + 1) / math.ceil(_WARM_UP * len(steps)), 1 - max(step / len(steps), late)), 0.0
        for group, peak in zip(optimizer.param_groups, peaks, strict=True):
            group["lr"] = peak * share
        for part in parts:
            (loss := loss_of(part) / len(parts)).backward()
            total += loss.item()
        if not math.isfinite(total + torch.nn.utils.clip_grad_norm_(weights.values(), _LARGEST_GRADIENT).item()):
            raise UsageError(f"The loss is no longer finite at step {step + 1}. Lower --learning-rate.")
        optimizer.step()
        optimizer.zero_grad()
        losses.append(total)
        late = (time.monotonic() - started) / seconds
        if time.monotonic() - saved > CHECKPOINT_SECONDS or len(losses) == len(steps) or late >= 1:
            _store(checkpoint, weights, optimizer, losses)
            saved = time.monotonic()
        progress(len(losses), len(steps), f"loss {fmean(losses[-20:]):.3f}")
        if late >= 1:
            break
    return losses


def _store(path: Path, weights: dict[str, Any], optimizer: Any, losses: list[float]) -> None:
    tensors = {f"weight/{name}": weight.detach() for name, weight in weights.items()}
    for name, weight in weights.items():
        tensors |= {f"{part}/{name}": value for part, value in optimizer.state[weight].items()}
    with drafted(path) as draft:
        save_file(tensors, draft, {"losses": json.dumps(losses)})


def _restored(path: Path, weights: dict[str, Any], optimizer: Any) -> list[float]:
    if not path.exists():
        return []
    for key, value in load_file(path).items():
        part, name = key.split("/", 1)
        if part == "weight":
            weights[name].data.copy_(value)
        else:
            optimizer.state[weights[name]][part] = value.to(
                "cpu" if part == "step" else weights[name].device, copy=True
            )
    with safe_open(path, "pt") as stored:
        return list(json.loads(stored.metadata()["losses"]))
