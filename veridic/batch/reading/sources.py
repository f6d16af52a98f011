"""Opening the FILE that a user names. Its first bytes decide its format, since a name can mislead or be absent."""

import gzip
import json
import re
import stat
import sys
import tempfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from io import BufferedIOBase
from itertools import islice
from pathlib import Path
from typing import IO, Any

from veridic.batch.reading import records
from veridic.batch.reading.columns import Columns
from veridic.batch.reading.delimited import delimited_rows
from veridic.batch.rows import Row
from veridic.errors import UsageError
from veridic.files import keep_while
from veridic.inputs import Inputs
from veridic.limits import FILE_BYTES, WHOLE_FILE_BYTES
from veridic.settings import Settings
from veridic.text.decoding import TextFile

STANDARD_INPUT, DATASET = "-", "hf:"
_BLOCK = 2**20
_LINES, _TABLES = (".jsonl", ".ndjson"), (".csv", ".tsv")
_OPENS_JSON = re.compile(r"""\s*(?:\{\s*(?:["'}]|$)|\[\s*(?:[{\]]|$))""")


def is_source(name: str) -> bool:
    return name == STANDARD_INPUT or name.startswith(DATASET) or Path(name).is_file()


def read_rows(path: Path, encoding: str | None = None) -> list[Row]:
    """The rows of a JSON Lines file whose columns need no mapping."""
    return list(records.json_lines(TextFile(path, encoding).lines()))


class Source:
    """Rows for a job of one of `kinds`. Each pass over them reads the file anew, so they are never all in memory."""

    def __init__(
        self,
        name: str | Path,
        kinds: Sequence[type[Inputs]],
        settings: Settings,
        fixed: Mapping[str, Any] | None = None,
    ) -> None:
        self.columns, self._settings = Columns(kinds, dict(settings.map), fixed or {}), settings
        self.name = "standard input" if str(name) == STANDARD_INPUT else str(name)
        self._path = Path(self.name)
        self._state = _state_of(self._path) if str(name) != STANDARD_INPUT else None
        try:
            self._rows = self._opened(str(name))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise UsageError(f"{self.name} is a damaged or unfinished gzip file.") from None
        except OSError as error:
            raise UsageError(f"Cannot read {self.name}: {error.strerror}. Check the path.") from None

    def __iter__(self) -> Iterator[Row]:
        for row in self._rows():
            self._check_unchanged()
            yield row
        self._check_unchanged()

    def _check_unchanged(self) -> None:
        if self._state and self._state != _state_of(self._path):
            raise UsageError(f"{self.name} changed during the run. Put it back to go on, or choose another output.")

    def _opened(self, name: str) -> Callable[[], Iterator[Row]]:
        if name.startswith(DATASET):
            return partial(records.record_rows, records.dataset_named(name.removeprefix(DATASET)), self.columns)
        path, suffix = Path(name), Path(name.lower().removesuffix(".gz")).suffix
        if name == STANDARD_INPUT:
            path = self._copied(sys.stdin.buffer)
        elif not path.is_file():  # A pipe can be read only once.
            with path.open("rb") as pipe:
                path = self._copied(pipe)
        if _magic(path).startswith(b"\x1f\x8b"):
            with gzip.open(path) as packed:
                path = self._copied(packed)
        if _magic(path) == b"PK\x03\x04":
            from veridic.batch.reading.workbooks import workbook_rows

            return partial(workbook_rows, path, self._settings.sheet, self.columns, self.name)
        if _magic(path) == b"PAR1":
            return partial(records.parquet_rows, path, self.columns, self.name)
        if _magic(path) == b"\xd0\xcf\x11\xe0":
            raise UsageError(
                f"{self.name} is an old or encrypted Office file. Save it as xlsx or CSV, with no password."
            )
        return self._of_text(TextFile(path, self._settings.encoding, self.name), suffix)

    def _of_text(self, text: TextFile, suffix: str) -> Callable[[], Iterator[Row]]:
        head = list(islice((line for line in text.lines(WHOLE_FILE_BYTES) if line.strip()), 2))
        opens_json = bool(head and _OPENS_JSON.match(head[0]))
        if suffix in _TABLES or not (opens_json or suffix in _LINES):
            return partial(delimited_rows, text.lines, self.columns, self.name)
        is_lines = len(head) > 1 and _is_object(head[0])
        if is_lines or (suffix in _LINES and not (opens_json and head[0].strip()[0] == "[")):
            return lambda: records.json_lines(text.lines(), self.columns)
        if text.path.stat().st_size > WHOLE_FILE_BYTES:
            raise UsageError(f"{self.name} is larger than {WHOLE_FILE_BYTES / 1e9:g} GB. Save it as JSON Lines.")
        return lambda: records.json_rows("".join(text.lines(WHOLE_FILE_BYTES)), self.columns, self.name)

    def _copied(self, stream: IO[bytes] | BufferedIOBase) -> Path:
        with tempfile.NamedTemporaryFile(prefix="veridic-", delete=False) as copy:
            keep_while(self, Path(copy.name))
            while block := stream.read(_BLOCK):
                if copy.tell() + copy.write(block) > FILE_BYTES:
                    raise UsageError(f"{self.name} unpacks to more than {FILE_BYTES / 1e9:g} GB. Split it.")
        return Path(copy.name)


def _state_of(path: Path) -> tuple[int, int] | None:
    with suppress(OSError):
        if stat.S_ISREG((found := path.stat()).st_mode):
            return found.st_size, found.st_mtime_ns
    return None


def _magic(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _is_object(line: str) -> bool:
    with suppress(ValueError, RecursionError):
        return isinstance(json.loads(line), dict)
    return False
