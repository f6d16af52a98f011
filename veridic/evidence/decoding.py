"""Users' files as text."""

import logging
from pathlib import Path

from charset_normalizer import from_bytes

from veridic.errors import UsageError

log = logging.getLogger(__name__)


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, or of a file in the named `encoding`."""
    try:
        if encoding:
            return path.read_bytes().decode(encoding).removeprefix("\ufeff")
        match = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], steps=1, chunk_size=1).best()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except LookupError:
        raise UsageError(f"Unknown encoding {encoding!r}. Give a name such as utf-8, cp1251 or shift_jis.") from None
    except UnicodeError:
        raise UsageError(f"{path} is not {encoding} text. Check --encoding.") from None
    if match is None or "\0" in str(match):
        raise UsageError(f"{path} is not UTF-8, UTF-16 or Windows-1252 text. Save it as UTF-8, or pass --encoding.")
    if match.encoding == "cp1252":
        log.warning("%s was read as Windows-1252. If letters look wrong, name its encoding with --encoding.", path)
    return str(match)
