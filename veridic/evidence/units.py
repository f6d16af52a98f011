"""An amount in the units next to its own: two decades are twenty years."""

import re
from decimal import Decimal

# A unit, a smaller one, and how many of those it holds.
_STEPS = [
    ("centur(?:y|ies)", "years?", 100),
    ("decades?", "years?", 10),
    ("years?", "months?", 12),
    ("weeks?", "days?", 7),
    ("days?", "hours?", 24),
    ("hours?", "minutes?", 60),
    ("minutes?", "seconds?", 60),
    ("km|kilomet(?:re|er)s?", "met(?:re|er)s?", 1000),
    ("kg|kilograms?", "g|grams?", 1000),
    ("tonnes?", "kg|kilograms?", 1000),
    ("lit(?:re|er)s?", "ml|millilit(?:re|er)s?", 1000),
]


def is_converted(value: Decimal, following: str, evidence: str, stated: set[Decimal]) -> bool:
    """Whether `evidence`, whose numbers are `stated`, gives `value` in another unit. Its own starts `following`."""
    for large, small, size in _STEPS:
        for own, other, amount in ((large, small, value * size), (small, large, value / size)):
            has_unit = re.match(rf"[ -]?(?:{own})\b", following, re.IGNORECASE)
            if has_unit and amount in stated and re.search(rf"(?<![a-z])(?:{other})\b", evidence, re.IGNORECASE):
                return True
    return False
