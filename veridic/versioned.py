"""Reading a stored JSON file that carries its format's version."""

import json
import re
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from veridic.errors import UsageError

Stored = TypeVar("Stored", bound=BaseModel)

_SECRET = re.compile(r"key|url|api.?base|header|host|endpoint|password|secret|auth|(?:^|_)token$", re.IGNORECASE)


def read_versioned(kind: type[Stored], path: Path, name: object, what: str, maker: str) -> Stored:
    """A JSON file of `kind`, whose defaults give its newest `format_version` and any `format`."""
    defaults = {field: info.default for field, info in kind.model_fields.items()}
    form, newest = defaults.get("format"), defaults["format_version"]
    damaged = f"{name} is not a {what}, or is damaged"
    try:
        stored = json.loads(path.read_bytes())
        json.dumps(stored, ensure_ascii=False).encode()  # JSON can spell half a character, which no model can read.
    except OSError as error:
        raise UsageError(f"Cannot read {name}: {error.strerror}.") from None
    except (ValueError, RecursionError):
        raise UsageError(f"{damaged}: it is not valid JSON. Run {maker} again.") from None
    version = stored.get("format_version") if isinstance(stored, dict) and stored.get("format") == form else None
    if not isinstance(version, int):
        raise UsageError(f"{damaged}: it has no format_version. {maker} writes one.")
    if version > newest:
        raise UsageError(f"{name} has format {version}, and this Veridic reads up to {newest}. Upgrade it.")
    try:
        return kind.model_validate(stored)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "as a whole"
        if problem["type"] == "extra_forbidden" and _SECRET.search(str(problem["loc"][-1])):
            raise UsageError(f"{name} holds {where}. It may carry no server address or key: remove it.") from None
        raise UsageError(f"{damaged}: {where}: {problem['msg'].removeprefix('Value error, ').lower()}.") from None
