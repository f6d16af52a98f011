"""Reading a label from a reply: tolerant of dress, and never a guess."""

import re
from collections.abc import Mapping

_DRESS = " \t\r\n*_`'\"“”‘’[]()#"
_LEAD_IN = re.compile(r"[\s*_#]*(?:final\s+)?(?:answer|label|verdict|stance|result)[\s*_]*:", re.IGNORECASE)
_EXPLANATION = re.compile(r"[.!][*_]*\s|\n|(?::[*_]*|\s[-–—])\s(?=(?:\S+\s+){3}\S)")  # "Correct: no" has none.
_YES_OR_NO = re.compile(r"^(\W*(?:yes|no)[*_]*),\s", re.IGNORECASE)
_RESERVATION = r"^\W*(?:but|however|although|though|except|unless|if|only|partly|partially|mostly|and no|and yes)\b"
_SPELLINGS = dict.fromkeys(["favour", "in favor", "in favour"], "favor")


def _key(text: str) -> str:
    return " ".join(text.lstrip(_DRESS).rstrip(_DRESS + ".!").casefold().split())


def read_label(text: str, options: Mapping[str, str]) -> str | None:
    """The label of the one option that `text` gives, or None.

    The option must stand alone, or come before an explanation that has no reservation, and names no other option.
    """
    if text.strip() in options:
        return options[text.strip()]
    if lead_in := _LEAD_IN.match(text):
        text = text[lead_in.end() :]
    if whole := _named(text, options):
        return options[whole]
    first, *rest = _EXPLANATION.split(_YES_OR_NO.sub(r"\1. ", text.strip()), maxsplit=1)
    said = _named(first, options)
    if said is None or any(_contradicts(tail, options[said], options) for tail in rest):
        return None
    return options[said]


def _named(text: str, options: Mapping[str, str]) -> str | None:
    found = [option for option in options if _key(option) == _key(text) != ""]
    found = found or [option for option in options if option == _SPELLINGS.get(_key(text))]
    return found[0] if len(found) == 1 else None


def _contradicts(text: str, label: str, options: Mapping[str, str]) -> bool:
    # "The correct answer is Oslo" uses an option as a plain word; "it is correct" gives a second verdict.
    # Another word for a label, such as "no" or "good", is a plain word unless it stands alone.
    others = [
        rf"(?<!\bthe )(?<!\bnot )(?<!\w){re.escape(_key(option))}(?!\w)" + r"(?!\s+\w)" * (option != own)
        for option, own in options.items()
        if own != label
    ]
    denial = rf"(?:\bnot|n['’]t)\W+(?:\w+\W+)?{re.escape(_key(label))}(?!\w)|^\W*(?:no|wait|actually|or)\b[,.!]"
    return re.search("|".join([*others, denial, _RESERVATION]), text.casefold()) is not None
