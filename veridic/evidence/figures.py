"""The numbers that a text states, however it spells them. Signs and units are not compared.

A model judges each claim as well, so a false alarm costs more than a miss: every doubt goes to the statement.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from veridic.evidence.numerals import SCALES, spelled_numbers
from veridic.evidence.units import is_converted

_NUMBER = r"\d{1,3}(?:,\d{2,3})*,\d{3}(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?|(?<![\w.])\.\d+"
_FIGURE = re.compile(
    rf"""(?P<date>\d{{4}}-\d\d-\d\d|\d\d?/\d\d?/\d{{2,4}}|\d+(?:\.\d+){{2,}})
    | (?P<year>1[5-9]\d\d|20\d\d)(?:/|\ ?(?:--?|–)\ ?)(?P<until>\d\d)(?![\d%]|[.,]\d)
    | (?P<hour>[012]?\d)
      (?:(?::|\.(?=\d\d\ ?[ap]\.?m\b))(?P<minute>[0-5]\d)(?::[0-5]\d)?(?!\d)|(?=\ ?[ap]\.?m\b))
      (?:\ ?(?P<half_day>[ap])\.?m\b)?
    | (?P<number>{_NUMBER})(?P<half>\ and\ a\ half|\ ?½)?
      (?:[\s\xa0-]?(?P<scale>{"|".join(SCALES)})\b
      | \ ?(?P<letter>k|m|mn|b|bn|tn)\b|(?:st|nd|rd|th)\b|(?P<decade>'?s)\b)?""",
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)
_LETTERS = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_RANGE_SCALE = re.compile(rf" ?(?:-|–|to|and|or) ?\S+ ({'|'.join(SCALES)})\b", re.IGNORECASE)
_IN_A_NAME = re.compile(r"(?:[^\W\d]|[A-Z]-)$")
_HEDGE = re.compile(
    r"(?:\b(?:about|around|roughly|approximately|nearly|almost|over|under|than|some|least|close to|estimated) |~ ?)"
    r"(?:a )?[$€£¥]?$",
    re.IGNORECASE,
)
# Number words that count nothing ("no one", "third party"), or that count what the evidence only lists.
_IDIOM = re.compile(
    r"\b(?:the|no|this|that|which|each|any|every|another) <one>|<one>(?! \w)"
    r"|<one> (?:of|another|is|was|has|can|could|may|might|must|should|would|who|that|which|in|with|for|to|by)\b"
    r"|<(?:first|second)>|\b(?:a|one|two|three)[ -]<\w+(?:th|rd)>|^<\w+(?:th|rd)>,"
    r"|<\w+>[ -](?:third|quarter|fifth|part[yi])"
    r"|\b(?:the|these|those|all|there are) <(?:two|three|four)>"
    r"|<\w+> (?:different|separate|distinct|unrelated|main|key)\b"
)

_MONTHS = "january february march april may june july august september october november december"
_IMPLIED: dict[str, tuple[int | str, ...]] = {
    **dict.fromkeys(("a", "an", "single", "once", "per", "each", "every"), (1,)),
    **dict.fromkeys(("both", "twice", "pair", "couple", "double", "doubled", "twin", "twins", "brace"), (2,)),
    **dict.fromkeys(("thrice", "trio", "triple", "tripled", "hat-trick"), (3,)),
    **dict.fromkeys(("none", "nil", "free"), (0,)),
    **{"half": ("0.5", 1, 2, 50), "quarter": ("0.25", 25), "noon": (12,), "midday": (12,), "midnight": (0, 12)},
    **{"week": (7,), "fortnight": (2, 14), "decade": (10,), "century": (100,)},
    **{name: (number,) for number, month in enumerate(_MONTHS.split(), 1) for name in (month, month[:3])},
}


@dataclass(frozen=True)
class _Figure:
    start: int
    written: str
    readings: tuple[Decimal, ...]  # The likeliest first.
    slack: Decimal = Decimal(0)  # How far off a value may be that it rounds.
    is_sure: bool = True


def figures_in(text: str) -> set[Decimal]:
    return {figure.readings[0] for figure in _figures(text) if figure.is_sure}


def missing_figures(statement: str, evidence: str) -> list[str]:
    """The numbers of `statement`, as written and in order, that `evidence` does not state in any spelling."""
    figures = sorted((figure for figure in _figures(statement) if figure.is_sure), key=lambda figure: figure.start)
    stated = _stated(evidence) if figures else set()
    missing = [
        figure.written
        for figure in figures
        if stated.isdisjoint(figure.readings)
        and all(abs(v - figure.readings[0]) >= figure.slack for v in stated)
        and not is_converted(figure.readings[0], statement[figure.start + len(figure.written) :], evidence, stated)
    ]
    return list(dict.fromkeys(missing))


def _stated(evidence: str) -> set[Decimal]:
    """Every value that `evidence` could be read as stating."""
    thousands = re.sub(r"(?<=\d)(?: ?, |[ \u00a0\u202f'])(?=\d{3}(?!\d))", ",", evidence)
    untokenised = re.sub(r"(?<=\d) ?([.:]) (?=\d)", r"\1", thousands)
    continental = re.sub(r"(?<=\d)(?:\.(?=\d{3}\b)|(,)(?=\d\d?\b))", lambda found: "." if found[1] else "", evidence)
    spellings = {evidence, thousands, untokenised, continental}
    values = {value for text in spellings for figure in _figures(text) for value in figure.readings}
    # A table gives its scale once, in a heading.
    scales = {SCALES[name] for name in re.findall(rf"(?:\bin |[($] ?)({'|'.join(SCALES)})s?\b", evidence.lower())}
    implied = {Decimal(n) for word in re.findall(r"hat-trick|[a-z]+", evidence.lower()) for n in _IMPLIED.get(word, ())}
    return values | implied | {value * scale for value in values for scale in scales}


def _figures(text: str) -> Iterator[_Figure]:
    taken: set[int] = set()
    for found in _FIGURE.finditer(text):
        taken.update(range(*found.span()))
        before = text[max(found.start() - 20, 0) : found.start()]
        is_sure = not _IN_A_NAME.search(before)
        for readings in _readings(found, before):
            slack = Decimal(10) if found["decade"] else _slack(readings[0], before) if found["number"] else Decimal(0)
            yield _Figure(
                found.start(), found[0], (*readings, *_in_range(readings[0], text, found.end())), slack, is_sure
            )
    for start, end, value in spelled_numbers(text):
        if start not in taken:
            before = text[max(start - 20, 0) : start]
            is_sure = not _IDIOM.search(f"{before}<{text[start:end]}>{text[end : end + 20]}".lower())
            yield _Figure(start, text[start:end], (value, *_in_range(value, text, end)), _slack(value, before), is_sure)


def _readings(found: re.Match[str], before: str) -> list[tuple[Decimal, ...]]:
    """For each number in a date, a span of years, a time or an amount, the values that it may stand for."""
    if found["date"]:
        *parts, last = map(Decimal, re.findall(r"\d+", found["date"]))
        return [*((part,) for part in parts), (last, last + 1900, last + 2000) if "/" in found[0] else (last,)]
    if found["year"]:
        year, tail = Decimal(found["year"]), Decimal(found["until"])
        until = year + (int(tail) - int(year)) % 100
        return [(year,), (until, tail) if tail > 12 or until - year < 12 else (tail, until)]  # 2020-03 is a month.
    if found["hour"]:
        hour, minute = Decimal(found["hour"]), Decimal(found["minute"] or 0)
        hours = (hour, hour + 12) if found["half_day"] in ("p", "P") else (hour, hour % 12 or Decimal(12))
        as_decimal = (Decimal(f"{hour}.{found['minute']}"),) if minute else ()
        return [hours + as_decimal, (minute, *as_decimal)] if minute else [hours]
    value = Decimal(found["number"].replace(",", ""))
    value = value + Decimal("0.5") if found["half"] else value
    if found["scale"]:
        return [(value * SCALES[found["scale"].lower()],)]
    if found["letter"]:  # 5m may be metres.
        scaled = value * _LETTERS[found["letter"].lower()]
        is_amount = before.endswith(tuple("$€£¥")) or found["letter"].lower() not in ("m", "b")
        return [(scaled, value) if is_amount else (value, scaled)]
    if value < 100 and (found["decade"] or before.endswith(("'", "’"))):
        return [(value, value + 1900, value + 2000)]
    return [(value,)]


def _in_range(value: Decimal, text: str, end: int) -> tuple[Decimal, ...]:
    """In "5 to 10 million", 5 may be five million."""
    found = _RANGE_SCALE.match(text, end)
    return (value * SCALES.get(found[1].lower(), 1),) if found else ()


def _slack(value: Decimal, before: str) -> Decimal:
    """A hedged "nearly 78,000" holds of 77,984 and "1.5 million" of 1,523,000, but a bare 400 does not hold of 412."""
    _, digits, exponent = value.normalize().as_tuple()
    rounding = Decimal(10) ** int(exponent)
    if _HEDGE.search(before):
        return value / 5 if len(digits) <= 2 else rounding
    return min(rounding / 2, value / 20) if value >= 10**6 or value != value.to_integral_value() else Decimal(0)
