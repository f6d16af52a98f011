"""Loading a chat model, to run it or to train it."""

from typing import Any

import torch
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING, AutoModelForCausalLM

from veridic.errors import UsageError
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.pretrained import config_in, loading, model_in, tokenizer_in
from veridic.settings import DEFAULT_MODEL

_FIX = "Name another model, or serve it and pass --base-url."


def stops_of(tokenizer: Any, generation_config: Any) -> list[int]:
    declared = generation_config.eos_token_id
    stops = [tokenizer.eos_token_id, *(declared if isinstance(declared, list) else [declared])]
    return [token for token in stops if token is not None]


def chat_config_and_tokenizer(files: ModelFiles) -> tuple[Any, Any]:
    with loading(files.name, _FIX):
        config, tokenizer = config_in(files.folder), tokenizer_in(files.folder)
    if type(config) not in MODEL_FOR_CAUSAL_LM_MAPPING or not tokenizer.chat_template:
        raise UsageError(f"{files.name} is not a chat model. Name one with a chat template, such as {DEFAULT_MODEL}.")
    return config, tokenizer


def chat_model(files: ModelFiles, device: torch.device, dtype: torch.dtype) -> Any:
    # Converting a memory-mapped file to float32 holds both copies at once. Reading it first frees each tensor in turn.
    widens = dtype == torch.float32
    options = (
        {"dtype": "auto", "disable_mmap": True} if widens else {"dtype": dtype if dtype.is_floating_point else "auto"}
    )
    folder = files.with_weights()
    with loading(files.name, _FIX):
        model = model_in(folder, AutoModelForCausalLM, device_map=device, **options)
    return model.float() if widens else model
