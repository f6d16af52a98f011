"""Faulty words cut out of an English sentence with their clause, where commas and linking words show its bounds.

There is no parser here, so a cut is offered only in a few common shapes, and any other sentence goes whole.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from veridic.text.markdown import Range, has_same_marks
from veridic.text.words import FUNCTION_WORDS

_AUXILIARY = r"(?:is|are|was|were|has|have|had|does|do|did|can|could|will|would|may|might|must|should)(?:n['’]t|not)?"
_PREPOSITION = r"(?:of|in|on|at|to|for|from|by|with|about|as|than|like|such|including|into|over|under|per)"
_DETERMINER = r"(?:the|an?|its|their|his|her|your|some|several|many|this|these)"
_ADVERB = r"(?:(?:also|then|still|often|now|\w+ly) )?"
# A word in -s before another is a verb or its subject, and so is one in -ed before its object.
_VERB = (
    rf"(?:{_AUXILIARY}|said|took|made|gave|went|won|lost|found|became|began|left|told"
    rf"|(?!its|his|as)[a-z]+[a-rtv-z]s(?= (?!(?:and|or|who|which|{_AUXILIARY}|(?!to){_PREPOSITION})\b)\S)"
    rf"|[a-z]+[a-df-z]ed(?= (?:{_DETERMINER}|that|in|on|at|to)\b))\b"
)
_HAS_VERB = re.compile(
    rf"\S {_VERB} \S|\b(?i:they|we|he|she) \w+ \S|^(?:[A-Z]\w+s [a-z]+ {_DETERMINER}|[A-Z]\w+ (?:the|an?|your)) "
)
_PLAIN_SUBJECT = re.compile(rf"(?:[^,]*, )?(?i:it|they|he|she|th(?:e|is) \w+) (?={_ADVERB}{_VERB})")
_OPENS_WITH_VERB = re.compile(rf"{_ADVERB}{_VERB}(?! that)")
_NEW_PHRASE = re.compile(rf"(?:it|they|he|she|we|you|there|others|{_DETERMINER}|{_PREPOSITION})\b")
_ASIDE = r"while|although|though|despite|whereas|because|since|with|according to|based on|\w+(?:ed|ing) (?:in|at|an?)"
_OPENING = re.compile(rf"(?:{_ASIDE}|{_PREPOSITION}|if|when|once|after|before|unless|until|during|whether)\b", re.I)
_INNER = re.compile(r"\b(?:that|which|who|where|when|if|because|while|whether|although|but|how|what)\b|[:;] |, as ")
_CONDITION = re.compile(r"\b(?:if|unless|except|only|until|provided that)\b", re.I)  # It may limit what would stay.
# What these open can go without changing what the rest says.
_LINK = r"but|while|whereas|although|because|such as|including|as well as|along with|due to|based on|which"
_LINK_AFTER_COMMA = (
    r"and|or|so|yet|though|who|where|with|as|since|like|especially|particularly|having"
    r"|[a-z]+ing (?:it|that|to|for|from|an?|the)"
)
_JOINT = re.compile(rf";\s|(?:, (?:{_LINK_AFTER_COMMA})|,? (?:{_LINK})| and(?! forth)| or) |, | with (?=an? |\d)")
_BEFORE_ITEMS = re.compile(
    r".*\b(?:(?P<verb>is|has|offers|provides|serves|features|accepts|includes)|offer|provide|have|include|offering"
    r"|such as|including|like) (?!not |been |[a-z]+ed )"
)
_UNFINISHED = re.compile(
    rf"\b(?:{_DETERMINER}|{_PREPOSITION}|{_AUXILIARY}|be|been|not|no|and|or)$"
    rf"|\b(?:both|between|n?either|not only)\b[^,]*$|\b(?:he|she|they|to) {_ADVERB}[a-z]+$"
)
_MAY_BE_ADJECTIVE = re.compile(
    rf"\b(?:{_DETERMINER}|{_PREPOSITION}|very|\w+s) \S*[^s\s]$|(?:ful|ous|ive|ic|al|able|ed|ly|ent|sh|or)$"
)
# A word between "a" and its noun, and a phrase of place, time or purpose after a noun.
_ATTRIBUTE = re.compile(
    rf"\b([Aa]n?) (?:\w+-\w+ed|[a-z]+(?:ous|ful|ular|ional)) (?!(?:{_PREPOSITION}|and|or|but|yet)\b)(?=\w)"
)
_BEFORE_PHRASE = re.compile(
    rf"(?=(\b{_DETERMINER}(?: (?!{_PREPOSITION}\b|{_AUXILIARY}\b)[\w-]+){{1,3}})(?<!ed)(?<!ing)"
    r" (?:among|during|throughout|near|in|at|for) )"
)
_LONGEST_ITEM = 7  # Words.


class _Part(NamedTuple):
    joint: str
    start: int  # Of its joint.
    end: int
    text: str

    @property
    def link(self) -> str:
        return self.joint.strip(", ")

    @property
    def is_predicate(self) -> bool:
        return bool(_OPENS_WITH_VERB.match(self.text))

    @property
    def is_item(self) -> bool:
        is_short = len(self.text.split()) <= _LONGEST_ITEM and not _INNER.search(self.text)
        return self.link in ("", "and", "or") and (self.is_predicate or (is_short and not _is_clause(self.text)))


Cut = list[tuple[int, int, str]]  # What to write in place of each range, from the last to the first.


def without_clauses(sentence: str, faults: Sequence[Range]) -> str | None:
    """None unless every faulty word can go, and a sentence is left."""
    body = sentence.rstrip(".!")
    if body.endswith(("?", ":", "|")):
        return None
    text, is_faulty = body, [False] * len(body)
    for start, end in faults:
        found = list(re.compile(r"\w+").finditer(body, start, end))
        for word in [each for each in found if each[0].lower() not in FUNCTION_WORDS] or found:
            is_faulty[word.start()] = True
    while any(is_faulty):
        last = len(is_faulty) - 1 - is_faulty[::-1].index(True)
        cuts = [cut for cut in _cuts(text) if any(start <= last < end for start, end, _ in cut)]
        limits = [found.start() for found in _CONDITION.finditer(text) if not is_faulty[found.start()]]
        cuts = [cut for cut in cuts if not any(start <= at < end for start, end, _ in cut for at in limits)]
        if not cuts:
            return None
        for start, end, new in min(cuts, key=lambda cut: sum(end - start for start, end, _ in cut)):
            text, is_faulty[start:end] = text[:start] + new + text[end:], [False] * len(new)
        text = text[0].upper()[0] + text[1:] if body[0].isupper() and not text[1:2].isupper() else text
    return text + sentence[len(body) :] if text != body and has_same_marks(body, text) else None


def _cuts(text: str) -> Iterator[Cut]:
    yield from ([(*found.span(), "")] for found in re.finditer(r" \([^()]*\)", text))
    for found in _ATTRIBUTE.finditer(text):
        article = found[1][0] + "n" * (text[found.end()] in "aeioAEIO")
        yield [(*found.span(), f"{article} ")]
    parts = _parts(text)
    for part in parts:
        if part is parts[-1] or text.startswith(", ", part.end):
            starts = (found.end(1) for found in _BEFORE_PHRASE.finditer(text, part.start, part.end))
            yield from ([(start, part.end, "")] for start in starts if _is_clause(text[:start]))
    for n, part in enumerate(parts[1:], 1):
        head, begin = text[: part.start], part.start + len(part.joint)
        if _is_clause(head):
            yield from _later(parts, n, head)
        elif n == 1 and part.joint.startswith(",") and not _OPENING.match(head):  # Between a subject and its verb.
            yield from ([(part.start, at.start + 1, "")] for at in parts[2:3] if at.joint == ", " and at.is_predicate)
        is_aside = part.joint == ", " and ", " not in head and re.match(rf"(?:{_ASIDE})\b", head, re.I)
        is_joined = part.joint in (", and ", ", but ", "; ") and ":" not in head and _is_clause(head)
        if (is_aside or is_joined) and not part.is_predicate and _is_clause(part.text):
            yield [(0, begin, "")]
        subject = part.link in ("and", "but") and part.is_predicate and _PLAIN_SUBJECT.match(head)
        if subject and not _INNER.search(head, subject.end()):
            yield [(subject.end(), begin, "")]
        yield from _first_item(parts, n, head)


def _later(parts: Sequence[_Part], n: int, head: str) -> Iterator[Cut]:
    """The part after a whole clause: alone if it is an item, and with all that follows if a link opens it."""
    before, part, after = parts[n - 1], parts[n], parts[n + 1 :]
    if not part.link:
        if part.is_item and (closing := _closing(parts, n + 1)):
            is_pair = closing is after[0] and before.joint != ", " and closing.joint.startswith(",")
            yield [(part.start, part.end + is_pair, "")]
        elif part.is_item and not part.is_predicate and not after:
            yield [(part.start, part.end, "")]
        return
    may_share = part.joint in (" and ", " or ") and not (part.is_predicate or _NEW_PHRASE.match(part.text))
    if may_share and " " in part.text and _MAY_BE_ADJECTIVE.search(before.text):  # As in "street and valet parking".
        return
    if may_share and re.search(rf"\b{_AUXILIARY}\b", part.text):  # It may be the verb of both.
        return
    if part.link == "with" and part.joint[0] != "," and not re.search(rf"\b{_DETERMINER}( \S+){{1,4}}$", before.text):
        return  # It may belong to a verb.
    if part.link == "and" and before.joint == ", " and before.is_item and not (part.is_item or _is_clause(part.text)):
        return  # As in "small, red, and painful bumps that last for days".
    relinked: Cut = []
    is_series = part.is_item and before.joint == ", " and before.is_item and before.is_predicate == part.is_predicate
    if is_series and not re.match(rf"\w+ing {_PREPOSITION} ", before.text) and _is_clause(head[: before.start]):
        comma = "," * (parts[n - 2].joint == ", " and parts[n - 2].is_item and part.joint.startswith(","))
        relinked = [(before.start, before.start + 1, f"{comma} {part.link}")]
    yield [(part.start, parts[-1].end, ""), *relinked]
    for later in after:
        if later.link in ("and", "but") and later.is_predicate and part.link not in ("which", "who", "while", ";"):
            yield [(part.start, later.start, ""), *relinked]
    if after and part.is_item and after[0].joint.startswith(",") and after[0].link:
        yield [(part.start, part.end, ""), *relinked]


def _first_item(parts: Sequence[_Part], n: int, head: str) -> Iterator[Cut]:
    """Nothing but the word before it shows where a series begins. The next item takes its place."""
    part, closing, lead = parts[n], _closing(parts, n), _BEFORE_ITEMS.match(head + " ")
    if not (closing and lead and parts[n - 1].start <= lead.end() < len(head)):
        return
    start = lead.start("verb") if part.is_predicate else lead.end()
    if start < 0 or not (part.is_predicate or len(head[start:].split()) <= 3):
        return
    if not part.is_predicate and re.search(rf"\b(?:{_PREPOSITION}|an?|both|between)\b", head[start:]):
        return  # As in "a range of teas, coffees and juices".
    is_pair = parts[n + 1 :][:1] == [closing] and closing.joint.startswith(",")
    yield [(part.end, part.end + is_pair, ""), (start, part.start + len(part.joint), "")]


def _closing(parts: Sequence[_Part], n: int) -> _Part | None:
    """The last item, if a series goes on from that part."""
    for part, following in pairwise([*parts[n:], None]):
        if not (part and part.is_item):
            break
        if part.link:  # In "a tub, a tank and pump, and a table", the first "and" closes nothing.
            return part if "," in part.joint or not (following and following.is_item) else None
    return None


def _parts(text: str) -> list[_Part]:
    """A joint within brackets or quotation marks is none, nor is one within a name or a date."""
    hidden = re.sub(r'\([^()]*\)|"[^"]*"|“[^“”]*”|`[^`]*`|\d, \d{4}', lambda found: "x" * len(found[0]), text)
    joints = [(0, 0), *(found.span() for found in _JOINT.finditer(hidden)), (len(text), len(text))]
    return [_Part(text[start:end], start, stop, text[end:stop]) for (start, end), (stop, _) in pairwise(joints)]


def _is_clause(text: str) -> bool:
    """Whether it has a verb after its opening phrases, and after each word that begins a clause within it."""
    while _OPENING.match(text) or re.match(r"\w+, ", text):
        text = text.partition(", ")[2]
    first, *inner = _INNER.split(text)
    is_labelled = bool(inner) and text.startswith(": ", len(first))
    clauses = [f"_ {each.strip()}" for each in inner] + [first] * (not is_labelled)
    return all(map(_HAS_VERB.search, clauses)) and not _UNFINISHED.search(text)
