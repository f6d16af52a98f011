"""Veridic checks language against evidence. Its names load on first use, so importing it is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from veridic.api import Checker, answer, load, load_program, stance, verify
    from veridic.errors import RowError, UsageError, VeridicError
    from veridic.review.comparing import Comparison, compare
    from veridic.review.shares import Shares, shares
    from veridic.types import Claim, Finding, Result

__all__ = [
    "Checker",
    "Claim",
    "Comparison",
    "Finding",
    "Result",
    "RowError",
    "Shares",
    "UsageError",
    "VeridicError",
    "answer",
    "compare",
    "load",
    "load_program",
    "shares",
    "stance",
    "verify",
]

_HOMES = dict.fromkeys(["Claim", "Finding", "Result"], "types")
_HOMES |= dict.fromkeys(["RowError", "UsageError", "VeridicError"], "errors")
_HOMES |= dict.fromkeys(["Comparison", "compare"], "review.comparing")
_HOMES |= dict.fromkeys(["Shares", "shares"], "review.shares")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'veridic' has no attribute {name!r}")
    return getattr(import_module(f"veridic.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
