"""Finding phrases in passages, cutting passages short, and fetching others that look related."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from random import Random
from typing import NamedTuple

from veridic.text.lines import lines_of
from veridic.types import Passage

NAME_OR_FIGURE = re.compile(r"(?<![.!?] )(?<!^)\b[A-Z][\w'-]+(?: (?:of |de )?[A-Z][\w'-]+)*|\b\d(?:[\d,.]*\d)?\b")
_COMMON = 150  # A word in so many passages says nothing of any.


class Mention(NamedTuple):
    line: int
    start: int
    end: int


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower()))


def pattern(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(phrase)}(?!\w)", re.IGNORECASE)


def sentences(text: str) -> list[str]:
    return [line.text for line in lines_of([Passage(text=text)])]


def mention(lines: Sequence[str], phrase: str, question: str) -> Mention | None:
    """Of the phrase's places, the one with most of the question's words around it."""
    asked, sought = words(question), pattern(phrase)
    found = [Mention(number, *each.span()) for number, line in enumerate(lines) for each in sought.finditer(line)]

    def nearness(each: Mention) -> int:
        line = lines[each.line]
        return sum(len(asked & words(line[max(0, each.start - far) : each.end + far])) for far in (40, 200))

    return max(found, key=nearness, default=None)


def cropped(lines: Sequence[str], needed: Collection[int], about: str, room: int) -> str:
    """The needed lines, the one before each, and those most like `about`, while there is `room` for characters."""
    asked, kept = words(about), set(needed)
    room -= sum(len(lines[number]) for number in kept)
    for number in sorted(range(len(lines)), key=lambda n: (n + 1 not in needed, -len(asked & words(lines[n])))):
        if number not in kept and (len(lines[number]) <= room or not kept):
            kept.add(number)
            room -= len(lines[number])
    return "\n".join(lines[number] for number in sorted(kept))


def replaced(text: str, old: str, new: str) -> str:
    """A surname alone changes with the whole name."""
    text = pattern(old).sub(lambda _: new, text)
    if " " in old and (last := old.split()[-1]).istitle():
        text = re.sub(rf"(?<!\w){re.escape(last)}(?!\w)", lambda _: new.split()[-1], text)
    return text


def mixed(passages: Iterable[str], draw: Random) -> list[str]:
    """In any order, and now and then run together."""
    shuffled = [passage for passage in passages if passage]
    draw.shuffle(shuffled)
    return shuffled if draw.random() < 0.8 else [" ".join(shuffled)]


class Neighbours:
    """Finds passages that share rare words with a text, as a retriever would."""

    def __init__(self, passages: Iterable[str]) -> None:
        self._passages, self._holding = sorted(set(passages)), defaultdict[str, list[int]](list)
        for number, passage in enumerate(self._passages):
            for word in words(passage):
                self._holding[word].append(number)

    def near(self, text: str, count: int, without: Sequence[str]) -> list[str]:
        votes = Counter[int]()
        for word in sorted(words(text)):
            if len(found := self._holding.get(word, [])) < _COMMON:
                votes.update(dict.fromkeys(found, 1000 // (len(found) + 2)))
        near = (self._passages[number] for number, _ in votes.most_common(count + 8))
        return [each for each in near if not any(banned.lower() in each.lower() for banned in without)][:count]
