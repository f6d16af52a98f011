"""Training a student's LoRA adapter. A batch is run an example at a time, so memory follows the longest alone."""

import random
import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model

from veridic.models.weights.linear import lay_out_for_training, narrow
from veridic.models.weights.lora import CONFIG, HEADS, WEIGHTS, WORDING, Lora
from veridic.train.distill.memory import can_pack
from veridic.train.distill.recipe import Training
from veridic.train.distill.students import TrainableStudent
from veridic.train.distill.teachers import Call
from veridic.train.loop import Progress, train_steps


def adapted(student: TrainableStudent, start: Lora | None, training: Training, checkpointing: bool) -> Any:
    """The student with a trainable adapter on its linear layers: a new one, or `start`."""
    torch.manual_seed(training.seed)
    base = student.load()
    sizes = {"r": training.rank, "lora_alpha": 2 * training.rank}
    depth = student.config.get_text_config().num_hidden_layers
    frozen = "|".join(map(str, range(depth - (training.layers or depth))))
    skipped = rf"\D*\.({frozen})\..*" if frozen else None
    targets = student.targets if isinstance(student.targets, str) else list(student.targets)
    places = {"target_modules": targets, "exclude_modules": skipped}
    new = LoraConfig(task_type=student.task, **places, **sizes)
    model = start.wrapped(base, trainable=True) if start else get_peft_model(base, new)
    if checkpointing:  # Only now, or peft would send gradients on through the frozen layers, down to the inputs.
        student.checkpoint(base)
    for name, weight in model.named_parameters():
        if skipped and re.fullmatch(skipped, name):
            weight.requires_grad_(False)
    if student.device.type == "cpu" and student.compute_dtype != student.dtype:
        narrow(model, student.compute_dtype)
    elif can_pack(student) and not (checkpointing or training.grpo_steps):  # TRL expects plain layers.
        lay_out_for_training(model, student.dtype, None if start else skipped)  # `start` may adapt the embeddings.
    return model.train(checkpointing)  # Only checkpointing needs train mode, whose dropout is slow on a CPU.


def train(
    model: Any,
    student: TrainableStudent,
    examples: Sequence[Call],
    training: Training,
    checkpoint: Path,
    progress: Progress,
) -> list[float]:
    """Each step's loss. It goes on from `checkpoint`, and leaves its last state there."""
    in_bfloat16 = student.device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def loss_of(example: Call) -> torch.Tensor:
        with torch.autocast(student.device.type, torch.bfloat16, enabled=in_bfloat16):
            return student.loss(model, example)

    return train_steps(
        model, lambda _: training.learning_rate, _batches(examples, training), loss_of, checkpoint, progress
    )


def save(model: Any, base: str, start: Lora | None, folder: Path) -> None:
    """Write the adapter, and copy the heads and the wording of the one that it started from."""
    config = model.peft_config["default"]
    config.base_model_name_or_path = base  # Not the cache's folder, from which it was loaded.
    if not isinstance(config.target_modules, str):
        config.target_modules = sorted(config.target_modules)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        model.save_pretrained(draft, save_embedding_layers=False)
        for name in (CONFIG, WEIGHTS):
            copy = shutil.copyfile(Path(draft) / name, Path(draft) / "copy")  # safetensors lets only its owner read.
            copy.replace(folder / name)
    for name in (HEADS, WORDING):
        if start and (start.folder / name).exists():
            shutil.copyfile(start.folder / name, folder / name)
        else:
            (folder / name).unlink(missing_ok=True)


def _batches(examples: Sequence[Call], training: Training) -> list[Sequence[Call]]:
    draw = random.Random(training.seed)
    epochs = [draw.sample(examples, len(examples)) for _ in range(training.epochs)]
    return [epoch[start : start + training.batch] for epoch in epochs for start in range(0, len(epoch), training.batch)]
