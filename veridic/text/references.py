"""What the inside of a citation mark refers to, and which passages that is."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from veridic.text.words import normalise, occurs
from veridic.types import Passage

Reference = int | str  # A passage's number, or its name.

_PLAIN_LABEL = r"(?:source|doc(?:ument)?|passage|chunk|snippet|excerpt|cit(?:e|ation))s?"
LABEL = rf"(?:{_PLAIN_LABEL}|(?:context|ref(?:erence)?|result|web)s?)"  # In round brackets, "ref: 204" is a fact.
_NUMBER = r"(0|[1-9]\d{0,2})"  # A year has more digits.
_NUMBERS = re.compile(rf"(?:({LABEL}|id(?=:))[ _:#-]*)?[\^#]?{_NUMBER}(?: ?[-–] ?{_NUMBER})?", re.I)
_INTRODUCTION = re.compile(rf"(?:(?:see|from|per|cf\.|according to|as \w+ in) )?({_PLAIN_LABEL} ?: *)?", re.I)
_PLACE = re.compile(
    r"(?:[,;:#] ?| )\(?(?:pp?\.?|pg\.?|pages?|sec\.|section|§|para(?:graph|\.)?|lines?|point|step|slide|ch(?:apter|\.))"
    r"[ =]?\d[\d.–-]*\)?",
    re.I,
)
_FILE = re.compile(r"[^\n]*\w\.(?:pdf|docx?|txt|mdx?|rst|html?|csv|xlsx?|pptx?|json|xml)|https?://\S+", re.I)
_OWN_NUMBER = re.compile(rf"[\s#*]*(?:{LABEL}[ _:#-]*\[?(\d+)\b|\[(?:{LABEL} ?|\^)?(\d+)\]|<\w+ \w+=\"?(\d+))", re.I)
_LONGEST_RANGE = 20


def is_file(name: Reference) -> bool:
    return bool(_FILE.fullmatch(str(name)))


class Passages:
    """A context's passages, by the names and numbers under which a bot may have seen them."""

    def __init__(self, passages: Sequence[Passage]) -> None:
        self.all = passages
        self._names = [_names(passage.source) if passage.source else () for passage in passages]

    def references(self, inside: str, bare: bool = True) -> list[Reference]:
        """Empty if it is no citation. Unless `bare`, a number or a title needs a word such as "Source" before it."""
        inside = _PLACE.sub("", " ".join(inside.split()))
        introduction = _INTRODUCTION.match(inside)
        assert introduction
        inside, is_labelled = inside[introduction.end() :].strip(' *_"“”'), bool(introduction[1])
        if not inside.isdecimal() and self.sourced(inside) and (bare or is_labelled or is_file(inside)):
            return [inside]
        found: list[Reference] = []
        for item in re.split(r" ?(?:[,;&] ?(?:and )?| and )", inside):
            if numbers := _NUMBERS.fullmatch(item):
                is_labelled |= bool(re.fullmatch(_PLAIN_LABEL, numbers[1] or "", re.I))
                run = range(int(numbers[2]), int(numbers[3] or numbers[2]) + 1)
                if not (bare or is_labelled) or not 0 < len(run) <= _LONGEST_RANGE:
                    return []
                found += [item] if numbers[1] and self.sourced(item) else run
            elif (bare or is_labelled) and (is_file(item) or self.sourced(item)):
                found.append(item)
            else:
                return [inside] if inside and not found and "source" in introduction[0].lower() else []
        return found

    def sourced(self, name: str) -> list[int]:
        """Those with that source, or else with its file name, or else with that less its ending."""
        own = _names(name)
        for depth, wanted in ((0, own[0]), (1, own[0] if "://" in name else own[1]), (2, own[0])):
            if found := [place for place, names in enumerate(self._names) if names and names[depth] == wanted]:
                return found if wanted else []
        return []

    def named(self, name: str) -> list[int]:
        """A prompt often has each passage's name at its start."""
        opening = re.compile(rf"\W*(?:(?:{LABEL}|title|file)\W+)?{re.escape(name)} *(?:[:\]\n]|[-–|] )", re.I)
        return self.sourced(name) or [place for place, each in enumerate(self.all) if opening.match(each.text)]

    def lacks(self, name: str, others: Iterable[str]) -> bool:
        """Whether a name that no passage has is a false one. Otherwise the passages only came without their names."""
        if any(occurs(name, each.text) for each in self.all):
            return False
        kind = (is_file(name), "://" in name)
        kinds = {each.source and (is_file(each.source), "://" in each.source) for each in self.all}
        return (is_file(name) and kind in kinds and all(kinds)) or any(map(self.named, others))

    def numbered(self, cited: set[int]) -> dict[int, list[int]] | None:
        """The passages under each number. None if the one passage seems to be several, joined."""
        own = [_own_number(each) for each in self.all]
        if None in own or (len(own) > 1 and len(set(own)) == 1):
            own = list(range(first := int(0 not in cited or len(own) in cited), first + len(own)))
        if len(own) == 1:
            labels = [line for line in self.all[0].text.splitlines() if _OWN_NUMBER.match(line)]
            if cited - set(own) or len(labels) > 1:
                return None
        return {n: [place for place, each in enumerate(own) if each == n] for n in own if n is not None}


def _names(source: str) -> tuple[str, str, str]:
    whole = _PLACE.sub("", unquote(source)).partition("#")[0].rstrip("/")
    file = re.split(r"[/\\]", whole)[-1]
    return normalise(whole), normalise(file), normalise(file.rpartition(".")[0] if is_file(file) else file)


def _own_number(passage: Passage) -> int | None:
    if found := _OWN_NUMBER.match(passage.text):
        return int(found[1] or found[2] or found[3])
    source = _NUMBERS.fullmatch(passage.source or "")
    return int(source[2]) if source else None
