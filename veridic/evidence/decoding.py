"""Users' files as text."""

import logging
from pathlib import Path

from charset_normalizer import from_bytes

from veridic.errors import UsageError

log = logging.getLogger(__name__)


def read_text(path: Path, encoding: str | None = None) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, or of a file in the named `encoding`."""
    try:
        raw = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    encodings = [encoding] if encoding else ["utf_8", "utf_16", "cp1252"]
    match = from_bytes(raw, cp_isolation=encodings, steps=1, chunk_size=1).best()
    if match is None:
        raise UsageError(f"{path} is not {encoding or 'UTF-8, UTF-16 or Windows-1252'} text. Save it as UTF-8.")
    if match.encoding == "cp1252" and not encoding:
        log.warning("%s was read as Windows-1252. If letters look wrong, name its encoding with --encoding.", path)
    return str(match)
