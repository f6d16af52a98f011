"""The hash behind every cache key and fingerprint. Stored files hold its values, so it must not change."""

import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
