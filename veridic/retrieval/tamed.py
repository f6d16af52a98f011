"""bm25s, without what its import does to the process.

Where JAX is installed, it runs a JAX operation, and JAX then takes three quarters of the GPU's memory.
"""

import logging
import sys
from typing import Any

_modules: dict[str, Any] = sys.modules
_own, _modules["jax.lax"] = _modules.get("jax.lax"), None
try:
    import bm25s
finally:
    del _modules["jax.lax"]
    if _own:
        _modules["jax.lax"] = _own

logging.getLogger("bm25s").setLevel(logging.WARNING)  # It sets itself to DEBUG.
__all__ = ["bm25s"]
