"""The numbers that a text states, however it spells them. Signs and units are not read."""

import re
from decimal import Decimal

from veridic.text.numerals import SCALES, spelled_numbers

_NUMBER = r"\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+"
_FIGURE = re.compile(
    rf"""(?P<date>\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{2,4}}|\d+(?:\.\d+){{2,}})
    | (?P<year>1[5-9]\d\d|20\d\d)(?:/|\ ?(?:--?|–)\ ?)(?P<until>\d\d)(?![\d%]|[.,]\d)
    | (?P<hour>[012]?\d)
      (?:(?::|\.(?=\d\d\ ?[ap]\.?m\b))(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)|(?=\ ?[ap]\.?m\b))
      (?:\ ?[ap]\.?m\b)?
    | (?P<number>{_NUMBER})(?P<half>\ and\ a\ half|\ ?½)?
      (?:[\s\xa0-]?(?P<scale>{"|".join(SCALES)})\b
      | \ ?(?P<letter>k|m|mn|b|bn|tn)\b|(?:st|nd|rd|th)\b|'?s\b)?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_LETTERS = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_IN_A_NAME = re.compile(r"(?:[^\W\d]|[A-Z]-)$")
# Number words that count nothing ("no one", "third party"), or that count what the evidence only lists.
_IDIOM = re.compile(
    r"\b(?:the|no|this|that|which|each|any|every|another) <one>|<one>(?! \w)"
    r"|<one> (?:of|another|is|was|has|can|could|may|might|must|should|would|who|that|which|in|with|for|to|by)\b"
    r"|<(?:first|second)>|\b(?:a|one|two|three)[ -]<\w+(?:th|rd)>|^<\w+(?:th|rd)>,"
    r"|<\w+>[ -](?:third|quarter|fifth|part[yi])"
    r"|\b(?:the|these|those|all|there are) <(?:two|three|four)>"
    r"|<\w+> (?:different|separate|distinct|unrelated|main|key)\b"
)


def figures_in(text: str) -> set[Decimal]:
    values, taken = set[Decimal](), set[int]()
    for found in _FIGURE.finditer(text):
        taken.update(range(*found.span()))
        if not _IN_A_NAME.search(before := text[max(found.start() - 20, 0) : found.start()]):
            values.update(_values(found, before))
    for start, end, value in spelled_numbers(text):
        around = f"{text[max(start - 20, 0) : start]}<{text[start:end]}>{text[end : end + 20]}"
        if start not in taken and not _IDIOM.search(around.lower()):
            values.add(value)
    return values


def _values(found: re.Match[str], before: str) -> list[Decimal]:
    """The numbers in a date, a span of years, a time or an amount."""
    if found["date"]:
        return list(map(Decimal, re.findall(r"\d+", found["date"])))
    if found["year"]:
        year, tail = Decimal(found["year"]), Decimal(found["until"])
        until = year + (int(tail) - int(year)) % 100
        return [year, until if tail > 12 or until - year < 12 else tail]  # 2020-03 is a month.
    if found["hour"]:
        return [Decimal(found["hour"]), *filter(None, [Decimal(found["minute"] or 0)])]
    value = Decimal(found["number"].replace(",", "")) + (Decimal("0.5") if found["half"] else 0)
    if found["scale"]:
        return [value * SCALES[found["scale"].lower()]]
    letter = (found["letter"] or "").lower()
    is_amount = letter and (before.endswith(tuple("$€£¥")) or letter not in ("m", "b"))  # 5m may be metres.
    return [value * _LETTERS[letter] if is_amount else value]
