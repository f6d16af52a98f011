"""Users' files as text."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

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
                self._encoding = self._found(_sample(path))

    def lines(self, longest: int = ROW_CHARACTERS) -> Iterator[str]:
        """With their endings as they are."""
        with self._explained(), self.path.open(encoding=self._encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(longest), ""), 1):
                if len(line) == longest:
                    raise UsageError(f"{self._name}, line {number}: a row may have at most {longest:,} characters.")
                yield line.removeprefix("\ufeff") if number == 1 else line

    def _found(self, raw: bytes) -> str:
        # No text is too "messy": by default, one that opens with a symbol would be refused.
        match = from_bytes(raw, cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1, threshold=9).best()
        if match is None or "\0" in str(match):
            fix = "Save it as UTF-8, or pass --encoding."
            raise UsageError(f"{self._name} is not UTF-8, UTF-16 or Windows-1252 text, or holds NUL bytes. {fix}")
        if match.encoding == "cp1252":
            fix = "If letters look wrong, name its encoding with --encoding."
            log.warning("%s was read as Windows-1252. %s", self._name, fix)
        return match.encoding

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


def _sample(path: Path) -> bytes:
    """A file of any size must not be in memory whole. So: its first lines that are not all ASCII, in whole UTF-16."""
    with path.open("rb") as file:
        blocks = iter(lambda: b"".join(file.readlines(_SAMPLE_BYTES)), b"")
        sample = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        return sample + file.read(len(sample) % 2 if sample.startswith(b"\xff\xfe") else 0)
