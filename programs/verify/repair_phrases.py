"""The context's own name or figure, in the place of one that it contradicts."""

import re
from collections.abc import Callable

from veridic.signatures.repair import AS_A_GAP
from veridic.text.markdown import Range
from veridic.text.numerals import spelled_numbers
from veridic.text.words import FUNCTION_WORDS, occurs, words

_DIGITS = re.compile(r"(?<![\w.,:/])\d+(?:[.,:/]\d+)*(?:st|nd|rd|th)?(?: (?:thousand|[mb]illion|trillion)\b)?")
_CAPITALS = re.compile(r"\b(?:[A-ZÀ-Þ]\.|[A-ZÀ-Þ](?:[\w-]|['’](?!s\b))*)")
_BESIDE = 3  # A fault with more words beside its name or figure is about more than that.
_NEXT_WORD = re.compile(r" ([^\W\d]+)")


def swapped(sentence: str, fault: Range, line: str, read: Callable[[str], str | None]) -> tuple[Range, str] | None:
    """What to put where, if the fault holds one figure or one name. `read` answers a question from the `line`."""
    for find in (_figures, _names):
        if own := [(start, end) for start, end in find(sentence) if start < fault[1] and fault[0] < end]:
            break
    if len(own) != 1 or len(f"{sentence[fault[0] : own[0][0]]} {sentence[own[0][1] : fault[1]]}".split()) > _BESIDE:
        return None
    (start, end), others = own[0], [each for each in find(line) if not occurs(line[slice(*each)], sentence)]
    phrase = others and read(AS_A_GAP.format(before=sentence[:start], after=sentence[end:].rstrip(".!")))
    others = [each for each in others if phrase and occurs(line[slice(*each)], phrase)]
    if len({line[slice(*each)] for each in others}) != 1:
        return None
    new, unit, own_unit = line[slice(*others[0])], _NEXT_WORD.match(sentence, end), _NEXT_WORD.match(line, others[0][1])
    if unit and own_unit and unit[1].rstrip("s") == own_unit[1].rstrip("s"):  # "Two tablets" becomes "one tablet".
        new, end = new + own_unit[0], unit.end()
    if find is _figures:
        new = new.capitalize() if sentence[start].isupper() else new[0].lower() + new[1:]
    return (start, end), new


def _figures(text: str) -> list[Range]:
    digits = [found.span() for found in _DIGITS.finditer(text)]
    spelled = [(start, end) for start, end, _ in spelled_numbers(text) if all(end != last for _, last in digits)]
    return sorted(digits + spelled)


def _names(text: str) -> list[Range]:
    """Runs of words with a capital."""
    runs: list[Range] = []
    for word in _CAPITALS.finditer(text):
        if runs and text[runs[-1][1] : word.start()] == " ":
            runs[-1] = runs[-1][0], word.end()
        elif not FUNCTION_WORDS.union(("a", "an", "the")).issuperset(words(word[0])):
            runs.append(word.span())
    return runs
