"""Loading a model's parts with transformers: safetensors alone, none of its own code, and all of its weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer

from veridic.errors import UsageError
from veridic.models.weights.hub import quiet_loading


@contextmanager
def loading(name: str, fix: str = "") -> Iterator[None]:
    """Turns a failure of the functions below into a `UsageError` that names the model."""
    try:
        with quiet_loading():
            yield
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise UsageError(f"Cannot load {name}: {cause}. {fix}".rstrip()) from None


def config_in(folder: Path) -> Any:
    return AutoConfig.from_pretrained(folder, trust_remote_code=False)


def tokenizer_in(folder: Path) -> Any:
    """Mistral's own format, which is chosen once `mistral_common` is installed, has no chat template."""
    return AutoTokenizer.from_pretrained(folder, trust_remote_code=False, mistral_format=False)


def model_in(folder: Path, auto_class: Any, **options: Any) -> Any:
    model, report = auto_class.from_pretrained(
        folder, use_safetensors=True, trust_remote_code=False, output_loading_info=True, **options
    )
    if missing := report["missing_keys"]:  # transformers would fill them with random numbers.
        raise ValueError(f"its weights lack {min(missing)}")
    return model
