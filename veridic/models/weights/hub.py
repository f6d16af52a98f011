"""Finding a model's files: in a folder, in the Hugging Face cache, or by downloading them."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download
from huggingface_hub.errors import GatedRepoError, HFValidationError, LocalEntryNotFoundError, RepositoryNotFoundError

from veridic.digests import digest
from veridic.errors import UsageError
from veridic.models.weights.progress import download_bar, hidden_bars
from veridic.models.weights.revisions import PINNED

log = logging.getLogger(__name__)

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
_WEIGHTS = ["model*.safetensors"]  # Never a pickle, and never the model's own code.
_loading, _downloading = threading.RLock(), threading.Lock()


class ModelFiles:
    """A model's folder and revision. The weights are fetched later, so a wrong model is refused before they are."""

    def __init__(self, name: str) -> None:
        local = Path(name).expanduser()
        self.name = name.removeprefix("hf:")
        self._local, self._pinned = local.is_dir(), PINNED.get(self.name)
        if self._local:
            self.folder = local
            files = sorted(path for path in local.iterdir() if path.is_file())
            self.revision = digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])[:40]
        elif name.startswith((".", "/", "~")):
            raise UsageError(f"There is no model folder at {name}. Check the path.")
        else:
            self.folder = self._cached() or Path(self._download(_SMALL_FILES, self._pinned, hidden_bars()))
            self.revision = self.folder.name
        if not (self.folder / "config.json").is_file():
            raise UsageError(f"{name} has no config.json. Name a model in the transformers format.")

    def with_weights(self) -> Path:
        """The folder, once its weights are downloaded."""
        if not self._local and not _has_weights(self.folder):
            with _downloading:
                if not _has_weights(self.folder):  # Another thread may have fetched them meanwhile.
                    self._download_weights()
        if not _has_weights(self.folder):
            raise UsageError(f"{self.name} has no safetensors weights. Name a model that has, or serve it over HTTP.")
        return self.folder

    def _download_weights(self) -> None:
        files = self._download(_WEIGHTS, self.revision, hidden_bars(), dry_run=True)
        if missing := [file for file in files if not (self.folder / file.filename).exists()]:
            size = sum(file.file_size for file in missing)
            log.warning("Downloading %s (%s MB). This happens once.", self.name, f"{size / 1e6:,.0f}")
            with download_bar(size) as advance:
                self._download(_WEIGHTS, self.revision, hidden_bars(advance))

    def _cached(self) -> Path | None:
        """A complete copy in the cache, if there is one. Looking for it makes no request."""
        try:
            found = snapshot_download(self.name, revision=self._pinned, allow_patterns=_WEIGHTS, local_files_only=True)
        except (LocalEntryNotFoundError, HFValidationError):
            return None
        folder = Path(found)
        return folder if _has_weights(folder) and (folder / "tokenizer_config.json").exists() else None

    def _download(self, patterns: list[str], revision: str | None, bars: Any, **options: Any) -> Any:
        try:
            return snapshot_download(self.name, revision=revision, allow_patterns=patterns, tqdm_class=bars, **options)
        except GatedRepoError:
            fix = "Accept its terms on huggingface.co, and set HF_TOKEN."
            raise UsageError(f"The model {self.name} is gated. {fix}") from None
        except (RepositoryNotFoundError, HFValidationError):
            fix = "Give a folder, a Hugging Face name (owner/model), a hosted provider/model, or --base-url."
            raise UsageError(f"Unknown model {self.name!r}. {fix}") from None
        except Exception as error:  # noqa: BLE001 - the hub's HTTP library, and so its errors, change between releases
            wanted = f"{self.name} --revision {self._pinned}" if self._pinned else self.name
            fix = f"Check the name and the network, or fetch it with `hf download {wanted}`."
            raise UsageError(f"Cannot download the model {self.name} ({type(error).__name__}). {fix}") from None


def _has_weights(folder: Path) -> bool:
    index = folder / "model.safetensors.index.json"
    shards = set(json.loads(index.read_bytes())["weight_map"].values()) if index.exists() else {"model.safetensors"}
    return all((folder / shard).exists() for shard in shards)


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Hide transformers' advice and its bar for loading weights.

    It takes a lock: transformers patches its classes as it loads, and two loads at once can leave them patched.
    """
    from transformers.utils import logging as chatter

    with _loading:
        verbosity = chatter.get_verbosity()
        chatter.set_verbosity_error()
        hook = chatter.set_tqdm_hook(lambda bar, args, options: bar(*args, **{**options, "disable": True}))
        try:
            yield
        finally:
            chatter.set_tqdm_hook(hook)
            chatter.set_verbosity(verbosity)
