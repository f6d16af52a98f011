"""Where a labelled row says that its answer is faulty."""

from collections.abc import Mapping
from typing import Any

from pydantic import Json, TypeAdapter, ValidationError

Spans = list[tuple[int, int]]
_SPANS: TypeAdapter[Spans] = TypeAdapter(Spans | Json[Spans])  # A table's cell holds them as text.
_WORDS: TypeAdapter[list[str]] = TypeAdapter(list[str] | Json[list[str]])


def gold_spans(row: Mapping[str, Any], answer: str) -> Spans | None:
    """From `spans`, or from `faulty_words` that each stand once in the answer. None if the row has neither."""
    try:
        if not row.get("faulty_words"):
            return _SPANS.validate_python(row.get("spans"))
        given = row["faulty_words"]
        words = _WORDS.validate_python(given) if str(given).startswith("[") else [str(given)]
    except ValidationError:
        return None
    phrases = [each.strip() for each in words]
    if any(answer.count(each) != 1 for each in phrases):
        return None
    return [(answer.index(each), answer.index(each) + len(each)) for each in phrases]
