"""Loading a chat model, to run it or to train it."""

from typing import Any

import torch
from safetensors import SafetensorError
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoConfig, AutoModelForCausalLM, AutoTokenizer

from veridic.errors import UsageError
from veridic.models.hub import ModelFiles, quiet_loading
from veridic.settings import DEFAULT_MODEL


def stops_of(tokenizer: Any, generation_config: Any) -> list[int]:
    declared = generation_config.eos_token_id
    stops = [tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])]
    return [token for token in stops if token is not None]


def chat_config_and_tokenizer(files: ModelFiles) -> tuple[Any, Any]:
    try:
        with quiet_loading():
            config = AutoConfig.from_pretrained(files.folder, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(files.folder, trust_remote_code=False)
    except (OSError, ValueError, ImportError) as error:
        raise _cannot_load(files, error) from None
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or not tokenizer.chat_template:
        raise UsageError(f"{files.name} is not a chat model. Name one with a chat template, such as {DEFAULT_MODEL}.")
    return config, tokenizer


def chat_model(files: ModelFiles, device: torch.device, dtype: torch.dtype) -> Any:
    # Widening straight from a mapped file holds both copies at once: half as much memory again. So read, then widen.
    widens = dtype == torch.float32
    options = (
        {"dtype": "auto", "disable_mmap": True} if widens else {"dtype": dtype if dtype.is_floating_point else "auto"}
    )
    folder = files.with_weights()
    try:
        with quiet_loading():
            model, report = AutoModelForCausalLM.from_pretrained(
                folder,
                device_map=device,
                output_loading_info=True,
                use_safetensors=True,
                trust_remote_code=False,
                **options,
            )
    except (OSError, ValueError, ImportError, RuntimeError, SafetensorError) as error:
        raise _cannot_load(files, error) from None
    if missing := report["missing_keys"]:  # transformers would fill them with random numbers.
        raise _cannot_load(files, ValueError(f"its weights lack {min(missing)}"))
    return model.float() if widens else model


def _cannot_load(files: ModelFiles, error: Exception) -> UsageError:
    cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
    return UsageError(f"Cannot load {files.name}: {cause}. Name another model, or serve it and pass --base-url.")
