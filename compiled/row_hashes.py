"""How a compiled program or a student records the rows that it learned from, without their text."""

from typing import Annotated, Any

from pydantic import Field

from veridic.digests import digest
from veridic.inputs import Inputs

RowHash = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


def row_hash(inputs: Inputs) -> str:
    """Of the words that a row gives the program. Its id, label, sources and other columns do not change it."""
    given = {name: _texts(value) for name, value in inputs if value}
    return digest(given)[:16]


def _texts(value: Any) -> Any:
    return list(map(_texts, value)) if isinstance(value, list) else " ".join(getattr(value, "text", value).split())
