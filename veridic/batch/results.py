"""Results as lines of JSON."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from veridic.errors import UsageError
from veridic.types import Result

# Legal in JSON, but a terminal obeys the first kind, line readers split at the second, and UTF-8 lacks the third.
_AWKWARD = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def to_json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_plain)
    return _AWKWARD.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def _plain(value: Any) -> Any:
    if isinstance(value, BaseModel):
        return value.model_dump()
    if isinstance(value, Mapping):
        return dict(value)
    return vars(value) if hasattr(value, "page_content") else str(value)


def each_result(path: Path) -> Iterator[Result]:
    try:
        with path.open("rb") as lines:
            for line in lines:
                yield Result.model_validate(json.loads(line))
    except (OSError, ValueError) as error:
        raise UsageError(f"{path} is not a file of results, or is damaged. Name what a job wrote with -o.") from error


def read_results(path: Path) -> list[Result]:
    return list(each_result(path))
