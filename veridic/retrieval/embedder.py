"""Texts as unit vectors, from a small sentence encoder on the CPU. It is loaded on first use, once per process.

sentence-transformers gives the same vectors, but it is slower to import, and silently cuts a text at the window.
"""

import threading
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veridic.models.weights.revisions import PINNED

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NAME = f"{MODEL}@{PINNED[MODEL]}"  # Pinned, so that a saved index fits on every machine.
DIMENSIONS = 384
WINDOW = 254  # The model is meant for 256 tokens, two of which mark the start and the end.

Vectors = NDArray[np.float32]

_BATCH = 32
# Guards loading, and runs one forward pass at a time: each already uses every core.
_lock = threading.Lock()


def count_tokens(text: str) -> int:
    return len(_token_ids(text))


def embed(texts: Sequence[str]) -> Vectors:
    """One row a text. A text longer than the window is read in several, and averaged over all its tokens."""
    windows = [
        (row, ids[start : start + WINDOW])
        for row, ids in enumerate(map(_token_ids, texts))
        for start in range(0, len(ids) or 1, WINDOW)
    ]
    windows.sort(key=lambda window: len(window[1]))  # Like lengths together waste little on padding.
    sums = np.zeros((len(texts), DIMENSIONS), dtype=np.float32)
    for start in _with_progress(range(0, len(windows), _BATCH), len(texts)):
        rows, batch = zip(*windows[start : start + _BATCH], strict=True)
        np.add.at(sums, list(rows), _summed_states(batch))
    return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def _with_progress(batches: range, passages: int) -> Iterable[int]:
    from rich.console import Console
    from rich.progress import track

    if len(batches) < 4 or not (console := Console(stderr=True)).is_terminal:
        return batches
    return track(batches, f"Embedding {passages:,} passages", console=console, transient=True)


def _token_ids(text: str) -> list[int]:
    with _lock:
        tokenizer = _tokenizer()
    # The tokenizer refuses half of a surrogate pair, which a model's reply can hold.
    return tokenizer.encode(text.encode(errors="replace").decode(), add_special_tokens=False).ids


def _summed_states(windows: Sequence[list[int]]) -> Vectors:
    with _lock:
        import torch

        start, end, pad = map(_tokenizer().token_to_id, ("[CLS]", "[SEP]", "[PAD]"))
        rows = [torch.tensor([start, *window, end]) for window in windows]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=pad)
        mask = ids != pad
        model = _model()
        with torch.inference_mode():
            states = model(input_ids=ids, attention_mask=mask).last_hidden_state
            return (states * mask.unsqueeze(-1)).sum(dim=1).numpy()


@cache
def _tokenizer() -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(_folder() / "tokenizer.json"))
    # As published it cuts and pads every text to 128 tokens, so any document would seem to fit one passage.
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a document is text.
    return tokenizer


@cache
def _model() -> Any:
    import torch
    from transformers import AutoModel

    from veridic.models.weights.pretrained import loading, model_in

    folder = _folder()
    with loading(MODEL):
        return model_in(folder, AutoModel, dtype=torch.float32).eval()


def _folder() -> Path:
    from veridic.models.weights.hub import ModelFiles

    return ModelFiles(MODEL).with_weights()
