"""Benchmark files: found in a data folder or downloaded, and read into rows."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.request import urlopen
from zipfile import ZipFile

from veridic.errors import UsageError
from veridic.eval.benchmarks.sampling import digest
from veridic.files import write_shared
from veridic.settings import home

HUB = "https://huggingface.co/datasets/"


def github(repository: str, revision: str, path: str) -> str:
    return f"https://raw.githubusercontent.com/{repository}/{revision}/{path}"


@dataclass(frozen=True)
class File:
    """One published file.

    `name` is its place in a data folder, and `copies` are other names that stand in for it; any may end in `.gz`.
    `url` is the file itself, a zip archive that holds it as `member`, or a Hugging Face data set with a test split.
    """

    name: str
    url: str
    copies: tuple[str, ...] = ()
    member: str = ""
    encoding: str = "utf-8-sig"

    def find(self, data: Path | None) -> Path | None:
        """Where the data folder has this file, if it does."""
        return find(data, self.name, *self.copies)

    def records(self, data: Path | None) -> list[dict[str, Any]]:
        """The file's rows. Only without a data folder is anything downloaded."""
        if data is None:
            return self._download()
        path = self.find(data)
        if path is None:
            raise UsageError(
                f"{data} has no {self.name}. Get it from {self._origin} and save it as {data / self.name}."
            )
        return read(path, self.encoding)

    @property
    def _origin(self) -> str:
        return f"{self.url} ({self.member})" if self.member else self.url

    def _download(self) -> list[dict[str, Any]]:
        try:
            if self.url.startswith(HUB):
                with _quiet_datasets() as datasets:
                    name = self.url.removeprefix(HUB)
                    return datasets.load_dataset(name, split="test", cache_dir=str(_cache())).to_list()
            path = _cache() / "downloads" / digest(self.url) / Path(self.name).name
            if not path.exists():
                _fetch(self.url, self.member, path)
        except Exception as error:  # `datasets` lets through the errors of whichever HTTP library it used.
            reason = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise UsageError(
                f"Cannot download {self._origin}: {reason}. "
                f"Get it from there, save it as DIR/{self.name} and pass --data DIR."
            ) from error
        return read(path, self.encoding)


def find(data: Path | None, *names: str) -> Path | None:
    """The first of `names` that the data folder holds, plain or gzipped."""
    paths = [data / f"{name}{ending}" for name in names for ending in ("", ".gz")] if data else []
    return next((path for path in paths if path.is_file()), None)


def read(path: Path, encoding: str = "utf-8-sig") -> list[dict[str, Any]]:
    """The rows of a CSV, tab-separated `.txt`, JSON or JSON Lines file. A lone JSON object is one row."""
    # Not with `datasets`, which guesses each column's type: it turns "007" into 7 and "NA" into a missing value.
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding=encoding) as file:
            return _parse(file.read(), Path(path.name.removesuffix(".gz")).suffix)
    except (OSError, EOFError, ValueError, csv.Error, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {error}. Get a fresh copy of it.") from error


@contextmanager
def expected_format(name: str, source: str) -> Iterator[None]:
    """Turns a missing column or a strange value in a readable file into a `UsageError`."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise UsageError(
            f"The files of {name} are not in the published format ({type(error).__name__}: {error}). "
            f"Get them from {source}."
        ) from error


def _fetch(url: str, member: str, path: Path) -> None:
    """Saves `url`, or that member of it, as `path`. `datasets` would need aiohttp, which it does not install."""
    with _quiet_datasets() as datasets:
        if datasets.config.HF_HUB_OFFLINE:
            raise ConnectionError("offline mode is on")
    with urlopen(url, timeout=60) as response:
        content = response.read()
    if member:
        content = ZipFile(io.BytesIO(content)).read(member)
    path.parent.mkdir(parents=True, exist_ok=True)
    write_shared(path, content)


def _parse(text: str, suffix: str) -> list[dict[str, Any]]:
    if suffix == ".csv":
        return list(csv.DictReader(io.StringIO(text)))
    if suffix == ".txt":
        return list(csv.DictReader(io.StringIO(text), delimiter="\t", quoting=csv.QUOTE_NONE))
    try:
        found = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":  # Some published `.json` files are JSON Lines, so the suffix cannot decide.
            raise
        return [json.loads(line) for line in text.split("\n") if line.strip()]
    return found if isinstance(found, list) else [found]


def _cache() -> Path:
    return home() / "datasets"


@contextmanager
def _quiet_datasets() -> Iterator[Any]:
    """The `datasets` module, without progress bars or warnings. The caller's own settings come back afterwards."""
    import datasets

    bars, verbosity = datasets.is_progress_bar_enabled(), datasets.logging.get_verbosity()
    datasets.disable_progress_bars()
    datasets.logging.set_verbosity(datasets.logging.CRITICAL)
    try:
        yield datasets
    finally:
        datasets.logging.set_verbosity(verbosity)
        if bars:
            datasets.enable_progress_bars()
