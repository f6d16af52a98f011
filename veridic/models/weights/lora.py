"""A LoRA adapter in PEFT's folder format, and putting it on its base model."""

import hashlib
import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from veridic.errors import UsageError

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
HEADS, WORDING = "heads.safetensors", "reader.json"  # A reader's adapter has these too.
NO_ADAPTER = "none"  # As --adapter, it turns off the adapter that ships.


@dataclass(frozen=True)
class Lora:
    folder: Path
    base: str
    revision: str  # A hash of the files. It keeps this adapter's cached replies apart from any other's.

    @classmethod
    def read(cls, folder: Path) -> Self:
        try:
            written = (folder / CONFIG).read_bytes()
            beside = b"".join(path.read_bytes() for path in (folder / HEADS, folder / WORDING) if path.exists())
            with (folder / WEIGHTS).open("rb") as weights:
                revision = hashlib.file_digest(weights, lambda: hashlib.sha256(written + beside)).hexdigest()[:16]
            config = json.loads(written)
            kind, base = config["peft_type"], config["base_model_name_or_path"]
        except OSError as error:
            fix = f"An adapter is a folder with {CONFIG} and {WEIGHTS}."
            raise UsageError(f"Cannot read {error.filename}: {error.strerror}. {fix}") from None
        except (ValueError, KeyError, TypeError):
            raise UsageError(f"{folder / CONFIG} is damaged, or is not PEFT's.") from None
        if kind != "LORA" or not isinstance(base, str):
            raise UsageError(f"{folder} is not a LoRA adapter that names its base model.")
        return cls(folder.resolve(), base, revision)

    @property
    def has_heads(self) -> bool:
        return (self.folder / HEADS).exists()

    def is_for(self, model: str) -> bool:
        """Whether `model` is its base. If either is a folder, which can move, only the last part of the name counts."""
        ours, theirs = self.base, model.removeprefix("hf:")
        in_folder = Path(ours).is_absolute() or Path(theirs).expanduser().is_dir()
        return ours == theirs or (in_folder and Path(ours).name == Path(theirs).resolve().name)

    def wrapped(self, model: Any, *, trainable: bool = False) -> Any:
        """`model` as a `PeftModel`, with all of the adapter's weights or not at all."""
        from peft import PeftModel, get_peft_model_state_dict
        from safetensors import SafetensorError, safe_open

        from veridic.models.embedded.hardware import is_out_of_memory

        try:
            with warnings.catch_warnings(action="ignore"), safe_open(self.folder / WEIGHTS, "pt") as stored:
                adapted = PeftModel.from_pretrained(model, self.folder, is_trainable=trainable, torch_device="cpu")
                wanted = get_peft_model_state_dict(adapted, save_embedding_layers=False)
                if missing := wanted.keys() - set(stored.keys()):  # peft would silently leave them untrained.
                    raise ValueError(f"it lacks {min(missing)}")
        except (ValueError, RuntimeError, TypeError, SafetensorError) as error:
            if is_out_of_memory(error):
                raise
            cause = " ".join(str(error).split())[:200].rstrip(".")
            raise UsageError(f"The adapter {self.folder} is damaged, or does not fit {self.base}: {cause}.") from None
        return adapted

    def applied(self, model: Any) -> Any:
        """For inference. It is merged only into float32 weights, since 16 bits would round much of it away."""
        adapted = self.wrapped(model)
        return (adapted.merge_and_unload() if model.dtype.itemsize == 4 else adapted.get_base_model()).eval()


def identity_of(lora: Lora | None) -> dict[str, str]:
    """What an adapter adds to an engine's identity."""
    return {"adapter": lora.revision} if lora else {}
