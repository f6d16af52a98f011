"""English numbers written in words."""

import re
from collections.abc import Iterator
from decimal import Decimal

from text_to_num import alpha2digit

SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

_STEM = r"(?:four|six|seven|eight|nine)"
_CARDINAL = (
    rf"(?:zero|one|two|three|five|ten|eleven|twelve|(?:thir|fif|eigh|{_STEM})teen"
    rf"|(?:twen|thir|for|fif|eigh|{_STEM})ty|{_STEM}|{'|'.join(SCALES)})"
)
_ORDINAL = rf"(?:first|second|third|fifth|eighth|ninth|twelfth|(?:twen|thir|for|fif|eigh|{_STEM})tieth|{_CARDINAL}th)"
_JOINT = r"(?:\s|-|(?:(?<=hundred)|(?<=thousand)|(?<=llion)),? and | point )"
# text2num alone misses "twenty-five-year-old" and reads "hundreds" as 100, so it is handed runs of number words.
_RUN = re.compile(
    rf"\b(?:half a (?={'|'.join(SCALES)}))?(?:{_CARDINAL}(?: and a half)?{_JOINT}){{0,20}}"
    rf"(?:{_ORDINAL}|{_CARDINAL}(?: and a half)?)\b",
    re.IGNORECASE | re.ASCII,
)


def spelled_numbers(text: str) -> Iterator[tuple[int, int, Decimal]]:
    """The start, end and value of each."""
    for run in _RUN.finditer(text):
        yield from _numbers(run[0].lower(), run.start())


def _numbers(run: str, start: int) -> Iterator[tuple[int, int, Decimal]]:
    if (value := _value(" ".join(run.replace("-", " ").replace(",", "").split()))) is not None:
        yield start, start + len(run), value
    elif gap := re.search(r",? and ", run) or re.search(r"\s", run) or re.search("-", run):
        yield from _numbers(run[: gap.start()], start)
        yield from _numbers(run[gap.end() :], start + gap.end())


def _value(phrase: str) -> Decimal | None:
    """None unless `phrase` is exactly one number."""
    if phrase in SCALES:
        return Decimal(SCALES[phrase])
    if phrase == "half a":
        return Decimal("0.5")
    if phrase.endswith(" and a half"):
        whole = _value(phrase.removesuffix(" and a half"))
        return None if whole is None else whole + Decimal("0.5")
    digits = alpha2digit(phrase, "en", 0)
    if found := re.fullmatch(r"(\d+(?:\.\d+)?)(?:st|nd|rd|th)?", digits):
        return Decimal(found[1])
    if re.fullmatch(r"(?:1[5-9]|20) \d\d", digits):  # "nineteen eighty-four"
        return Decimal(digits.replace(" ", ""))
    head, _, last = phrase.rpartition(" ")
    if last in SCALES and last not in head and (count := _value(head)) is not None:
        return count * SCALES[last]
    return None
