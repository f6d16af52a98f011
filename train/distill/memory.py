"""Whether a student's training fits in memory, judged from its configuration alone."""

import gc

import psutil
import torch

from veridic.errors import UsageError
from veridic.models.embedded.engine import unload
from veridic.models.weights.hub import quiet_loading
from veridic.models.weights.linear import has_routines
from veridic.reader import weights
from veridic.train.distill.students import TrainableStudent

_GB = 1e9
_OVERHEAD = 0.7 * _GB
_KEPT = 5.5  # Activations kept for each token and each output of a linear layer. Measured in resident memory.
_MOST_KEPT = 4.5 * _GB  # Of activations, on a CPU. Beyond this, checkpointing is worth its extra third of time.


def can_pack(student: TrainableStudent) -> bool:
    """Whether training is faster on packed weights, which take up to twice the memory."""
    return student.dtype == torch.bfloat16 and has_routines(student.device, student.dtype)


def needs_checkpointing(student: TrainableStudent, read: int, written: int, layers: int | None = None) -> bool:
    """Whether activations must be computed again to save memory. Raises if even that will not do."""
    try:
        with quiet_loading(), torch.device("meta"):
            model = student.auto_class.from_config(student.config)
    except (ValueError, RuntimeError, ImportError) as error:
        raise UsageError(f"Cannot train {student.files.name}: {str(error).splitlines()[0]}") from None
    head, size, config = model.get_output_embeddings(), student.dtype.itemsize, student.config.get_text_config()
    widths = sum(
        each.out_features for each in model.modules() if isinstance(each, torch.nn.Linear) and each is not head
    )
    if not widths:
        raise UsageError(f"{student.files.name} has no linear layers for LoRA to adapt. Name another student.")
    logits = 3 * 4 * written * (head.out_features if head else 0)
    own = size * sum(each.numel() for each in model.parameters())
    fixed = _OVERHEAD + own + logits
    per_layer = _KEPT * size * (read + written) * widths / config.num_hidden_layers
    kept = per_layer * min(layers or config.num_hidden_layers, config.num_hidden_layers)
    least, free = fixed + 2 * per_layer, free_bytes(student.device)
    if least > free:
        sizes = f"about {least / _GB:.1f} GB, and {student.device.type} has {free / _GB:.1f} GB free"
        raise UsageError(f"Training {student.files.name} takes {sizes}. Name a smaller student, or lower --max-length.")
    return student.device.type == "cuda" or kept > min(_MOST_KEPT, free - fixed - own * can_pack(student))


def free_bytes(device: torch.device) -> int:
    return int(torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available)


def release_models() -> None:
    """Between stages, so that a teacher and a student are never in memory together."""
    unload()
    weights.load.cache_clear()
    gc.collect()
    torch.cuda.empty_cache()
