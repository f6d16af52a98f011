"""What is refused for its size. docs/files.md states these."""

from typing import Any

ROW_CHARACTERS = 20_000_000  # Some ten long novels.
ROW_DEPTH = 50
FILE_BYTES = 4 * 10**9  # Unpacked, of a file that is read a row at a time.
WHOLE_FILE_BYTES = 10**9  # Unpacked, of one that must be in memory whole: JSON and xlsx.
REQUEST_BYTES = 5_000_000
REQUEST_TARGETS = 100
REQUEST_ITEMS = 10_000  # Of any other list, such as the passages.
REQUEST_SECONDS = 30  # For its body to arrive.

TOO_DEEP = f"It is nested more than {ROW_DEPTH} deep."


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(ROW_DEPTH + 1):
        nested = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not nested:
            return False
        level = [item for each in nested for item in each]
    return True
