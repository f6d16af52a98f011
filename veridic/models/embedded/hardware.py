"""The device and the number type that suit this machine."""

import psutil
import torch

from veridic.errors import RowError, UsageError
from veridic.models.weights.linear import has_routines

_CPU_BF16 = ("avx512_bf16", "amx_bf16", "bf16")  # The last is Arm's.
_OVERFLOW_IN_FLOAT16 = ("gemma", "glm4", "plamo2")  # The families for which vLLM refuses it.
_MOST_ON_CPU = 4 * 2**30
_PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "int8": torch.int8}


def pick_device(name: str | None) -> torch.device:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if name in (None, "auto"):
        return accelerator or torch.device("cpu")
    present = ["cpu"]
    if accelerator is not None:
        present += [accelerator.type, *(f"{accelerator.type}:{n}" for n in range(torch.accelerator.device_count()))]
    if name not in present:
        raise UsageError(f"This machine has no device {name!r}. Pass --device with one of: {', '.join(present)}.")
    return torch.device(name)


def pick_dtype(device: torch.device, precision: str | None = None) -> torch.dtype:
    """bfloat16 where the hardware computes in it. Where it is emulated, it is several times slower than float32."""
    if precision == "int8" and not has_routines(device):
        raise UsageError("--precision int8 needs an x86 CPU with AVX2. Leave it out, or serve a quantised model.")
    if precision:
        return _PRECISIONS[precision]
    if device.type == "cpu":
        capabilities = torch.cpu.get_capabilities()
        return torch.bfloat16 if any(capabilities.get(flag) for flag in _CPU_BF16) else torch.float32
    if device.type == "cuda" and not torch.cuda.is_bf16_supported(including_emulation=False):
        return torch.float16
    return torch.bfloat16


def chat_dtype(device: torch.device, precision: str | None, model_type: str) -> torch.dtype:
    overflows = model_type.startswith(_OVERFLOW_IN_FLOAT16)
    return (reading_dtype if overflows else pick_dtype)(device, precision)


def reading_dtype(device: torch.device, precision: str | None = None) -> torch.dtype:
    """As `pick_dtype`, but never float16, in which a reader can overflow."""
    dtype = pick_dtype(device, precision)
    return torch.float32 if dtype == torch.float16 else dtype


def training_dtype(device: torch.device, precision: str | None = None) -> torch.dtype:
    """Never float16, which can overflow, nor int8, which passes no gradient."""
    return reading_dtype(device, None if precision == "int8" else precision)


def working_memory(device: torch.device) -> int:
    """The bytes that the keys and values of running requests may take, once the weights are loaded."""
    if device.type == "cuda":
        return torch.cuda.mem_get_info(device)[0] // 2
    return min(psutil.virtual_memory().available // 2, _MOST_ON_CPU)


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU or on Apple's GPU, torch says so only in a RuntimeError's text."""
    said = isinstance(error, RuntimeError) and any(each in str(error) for each in ("allocate memory", "out of memory"))
    return said or isinstance(error, torch.OutOfMemoryError | MemoryError)


def out_of_memory() -> RowError:
    return RowError("memory", "This request alone does not fit in memory. Shorten it, or use a smaller model.")
