"""Reading a label from a reply: tolerant of dress, and never a guess."""

import re
from collections.abc import Sequence

_DRESS = " \t\r\n*_`'\"“”‘’[]()#"
_LEAD_IN = re.compile(r"[\s*_#]*(?:final\s+)?(?:answer|label|verdict|stance|result)[\s*_]*:", re.IGNORECASE)
_EXPLANATION = re.compile(r"[.!][*_]*\s|\n|(?::[*_]*|\s[-–—])\s(?=(?:\S+\s+){3}\S)")  # "Correct: no" has none.
_SPELLINGS = dict.fromkeys(["favour", "in favor", "in favour"], "favor")


def _key(text: str) -> str:
    return " ".join(text.lstrip(_DRESS).rstrip(_DRESS + ".!").casefold().split())


def read_label(text: str, options: Sequence[str]) -> str | None:
    """The one option that `text` gives, or None.

    The option must stand alone, or come before an explanation that names no other option.
    """
    if text.strip() in options:
        return text.strip()
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    if whole := _named(text, options):
        return whole
    first, *rest = _EXPLANATION.split(text.strip(), maxsplit=1)
    label = _named(first, options)
    if label is None or any(_contradicts(tail, label, options) for tail in rest):
        return None
    return label


def _named(text: str, options: Sequence[str]) -> str | None:
    found = [option for option in options if _key(option) == _key(text) != ""]
    found = found or [option for option in options if option == _SPELLINGS.get(_key(text))]
    return found[0] if len(found) == 1 else None


def _contradicts(text: str, label: str, options: Sequence[str]) -> bool:
    # "The correct answer is Oslo" uses an option as a plain word; "it is correct" gives a second verdict.
    others = [rf"(?<!\bthe )(?<!\w){re.escape(_key(option))}(?!\w)" for option in options if option != label]
    denial = rf"(?:\bnot|n['’]t)\W+(?:\w+\W+)?{re.escape(_key(label))}(?!\w)|^\W*(?:no|wait|actually|or)\b[,.!]"
    return re.search("|".join([*others, denial]), text.casefold()) is not None
