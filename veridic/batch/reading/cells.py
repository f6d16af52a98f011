"""A spreadsheet's cells: reading a list that was written into one, and keeping text from running as a formula."""

import ast
import json
import re
import warnings
from itertools import pairwise
from typing import Any

from veridic.batch.reading.columns import DEEPEVALS_CONTEXT, plain

LIST_FIELDS = ("context", "choices", "history", "reference", "target")
CONTINUED = re.compile(r"(.*) \(continued \d+\)", re.DOTALL)  # The header of text that overflowed its cell.

_FORMULA = re.compile(r"'*\s*[=+\-@\t\r]")
_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:e[-+]?\d+)?")
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_STRINGS = re.compile(rf"\[\s*+(?:(?:{_STRING})[,\s]*+)*+\]")
_TABLE_ROW = re.compile(r"(?m)^[ \t]*\|.*\|")
_BARE_BAR = re.compile(r"(?<![|:-])\|(?![\s|:-])")


def guarded(text: str) -> str:
    """A spreadsheet would take some text in a CSV file for a formula. An apostrophe before it prevents that."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text


def listed(cell: str, field: str, column: str) -> Any:
    """The list in `cell`, as JSON, Python or NumPy print one. Text that only looks like one, as `[1]` does, stays."""
    text = cell.strip()
    if text.startswith("[") and text.endswith("]") and isinstance(items := _parsed(text), list):
        numbers = (int, float) if field in ("choices", "reference") else ()
        if all(isinstance(item, (str, *numbers)) or _is_passage_or_turn(item) for item in items):
            return items
    if field == "choices" and len(options := text.splitlines() if "\n" in text else text.split(";")) > 1:
        return [each.strip() for each in options if each.strip()]
    return _between_bars(cell) if plain(column) == DEEPEVALS_CONTEXT and text else cell


def _between_bars(cell: str) -> list[str]:
    """DeepEval joins passages with a bare bar. A Markdown table has its own, and so do titles such as "Home | Help"."""
    rows = [row.span() for row in _TABLE_ROW.finditer(cell)]
    cuts = [bar.start() for bar in _BARE_BAR.finditer(cell) if not any(a <= bar.start() < b for a, b in rows)]
    return [cell[start + 1 : end] for start, end in pairwise([-1, *cuts, len(cell)])]


def _is_passage_or_turn(item: Any) -> bool:
    if isinstance(item, list):
        return bool(item) and all(isinstance(each, str | dict) for each in item)
    return isinstance(item, dict) and bool(item.keys() & {"text", "page_content", "content"})


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    try:
        with warnings.catch_warnings(action="ignore"):
            if _STRINGS.fullmatch(text):  # NumPy puts no commas between them, and Python would join those.
                return [ast.literal_eval(each) for each in re.findall(_STRING, text)]
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
