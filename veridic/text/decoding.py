"""Users' files as text."""

import codecs
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from veridic.errors import UsageError
from veridic.limits import ROW_CHARACTERS

log = logging.getLogger(__name__)

_SAMPLE_BYTES = 2**20


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(TextFile(path, encoding).lines(-1))


class TextFile:
    """A UTF-8, UTF-16 or Windows-1252 file, or one in the named `encoding`."""

    def __init__(self, path: Path, encoding: str | None = None, name: object = None) -> None:
        self.path, self._name, self._encoding = path, name or path, encoding
        if not encoding:
            with self._explained():
                self._encoding = self._detected(_sample(path))

    def lines(self, longest: int = ROW_CHARACTERS) -> Iterator[str]:
        """With their endings as they are."""
        with self._explained(), self.path.open(encoding=self._encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(longest), ""), 1):
                if len(line) == longest:
                    raise UsageError(f"{self._name}, line {number}: a row may have at most {longest:,} characters.")
                yield line.removeprefix("\ufeff") if number == 1 else line

    def _detected(self, sample: bytes) -> str:
        if not (encoding := _encoding_of(sample)):
            fix = "Save it as UTF-8, or pass --encoding."
            raise UsageError(f"{self._name} is not UTF-8, UTF-16 or Windows-1252 text, or holds NUL bytes. {fix}")
        if encoding == "cp1252":
            fix = "If letters look wrong, name its encoding with --encoding."
            log.warning("%s was read as Windows-1252. %s", self._name, fix)
        return encoding

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UsageError(f"Cannot read {self._name}: {error.strerror}. Check the path.") from error
        except LookupError:
            fix = "Give a name such as utf-8, cp1251 or shift_jis."
            raise UsageError(f"Unknown encoding {self._encoding!r}. {fix}") from None
        except UnicodeError:
            raise UsageError(f"{self._name} is not {self._encoding} text throughout. Check --encoding.") from None


def _encoding_of(sample: bytes) -> str | None:
    is_utf_16 = sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    for encoding in ["utf_16"] if is_utf_16 else ["utf_8", "cp1252"]:
        with suppress(UnicodeError):
            return None if "\0" in sample.decode(encoding) else encoding
    return None


def _sample(path: Path) -> bytes:
    """The first block of lines that is not plain ASCII, so that a large file is never in memory whole.

    A line of little-endian UTF-16 ends one byte after its line feed, so that byte is added.
    """
    with path.open("rb") as file:
        blocks = iter(lambda: b"".join(file.readlines(_SAMPLE_BYTES)), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        return sample + file.read(len(sample) % 2 if sample.startswith(codecs.BOM_UTF16_LE) else 0)
