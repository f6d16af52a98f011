"""An answer's citation marks and its list of sources, and the answer without them."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from veridic.text.references import LABEL, Passages, Reference, is_file
from veridic.text.words import FUNCTION_WORDS, normalise
from veridic.types import Passage

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_CODE = re.compile(r"^[ >]*(```+|~~~+)[^`\n]*$.*?(?:^[ >]*\1|\Z)|(`+)[^\n]+?\2|<code>.*?</code>", re.M | re.S)
_MARK = re.compile(
    r"\\?\^?\[(?P<twice>\[)?(?P<square>[^\[\]\n]{1,200}?)\\?\](?(twice)\])(?:\((?P<link>[^()\s]*)[^()\n]{0,200}\))?"
    r"|[【［](?P<wide>[^【】［］\n]{1,200})[】］]"
    r"|\((?P<round>[^()\[\]【】\n]{1,200})\)"
    rf"|<sup>(?P<tag>[\d, –-]{{1,40}})</sup>|(?P<raised>[{_RAISED}]+(?:[,˒] ?[{_RAISED}]+)*)"
    r"|(?<=[.!?] )(?P<last>Sources?: [^\n\[\]]{1,200}?)\.?[ \r]*$",
    re.M,
)
_BETWEEN = re.compile(r" ?(?:[,;–-]|,? and)? ?")
_WRAPPERS = (("<sup>", "</sup>"), ("(", ")"), ("(see ", ")"), ("(Source: ", ")"), ("(Sources: ", ")"), ("", "^"))
_LEAD_IN = re.compile(r"(?:, )?\b(according to|as \w+ in) \Z", re.I)
_NO_FOOTNOTE = re.compile(r"\w{1,3}|(?:\w*met(?:er|re)|inch|f[eo]+t|mile|yard|second)e?s?|\d{5,}")  # As in km².
_BEFORE_DATA = FUNCTION_WORDS | {"range", "interval", "list", "array", "vector", "shape", "returns", "prints", "gives"}
_HEADING = re.compile(r"[ #*_>]*(?:sources?|references?|citations?)(?: used| cited)?[*_ ]*(?::[*_ ]*(.*)|$)", re.I)
_ENTRY = re.compile(rf" *(?:[-*•] +)?(?:\[(?:\^|{LABEL} ?)?(\d+)\](:)?|(\d+)[.)] )? *(.*)", re.I)
_NEAR = 40  # Characters before a mark that say what it is.


@dataclass(frozen=True)
class Mark:
    start: int
    end: int
    text: str
    references: Sequence[Reference]


@dataclass(frozen=True)
class Run:
    """Marks side by side, with the brackets or words around them. `at` is their place in the plain text."""

    start: int
    end: int
    marks: Sequence[Mark]
    at: int
    leads: bool  # It cites the words after it.


@dataclass(frozen=True)
class Entry:
    """A line of a list of sources. It may say what a number stands for."""

    number: int | None
    mark: Mark


class Marked:
    """An answer taken apart. Without marks or a list of sources, `plain` is the answer itself."""

    def __init__(self, answer: str, context: Sequence[Passage]) -> None:
        self.answer, self._passages = answer, Passages(context)
        self._context = "\n".join(each.text for each in context)
        self.runs: list[Run] = []
        self.entries: list[Entry] = []
        prose = _CODE.sub(lambda code: re.sub(r"[^\n]", "\0", code[0]), answer)
        kept = [True] * len(answer)
        for start, end in self._lists(prose):
            kept[start:end], prose = [False] * (end - start), prose[:start] + "\n" * (end - start) + prose[end:]
        runs = [_widened(prose, marks) for marks in _side_by_side(prose, self._marks(prose))]
        for start, end, _, leads in runs:
            start, end = _with_blanks(prose, start, end, leads)
            kept[start:end] = [False] * (end - start)
        self._places = [place for place, is_kept in enumerate(kept) if is_kept]
        self.plain = "".join(answer[place] for place in self._places)
        if any(map(str.isalnum, self.plain)):
            self.runs = [
                Run(start, end, own, bisect_left(self._places, start), leads) for start, end, own, leads in runs
            ]
        else:  # Marks that follow no words are the answer.
            self.plain, self._places, self.entries = answer, list(range(len(answer))), []

    def place(self, start: int, end: int) -> tuple[int, int]:
        """Where a stretch of the plain text stands in the answer."""
        return self._places[start], self._places[end - 1] + 1

    def resolved(self) -> dict[Reference, list[int]] | str:
        """Each reference's passages, which are none if it is a false one. Or else why they cannot be told."""
        passages, listed = self._passages, {each.number: each.mark.references for each in self.entries}
        cited = [reference for run in self.runs for mark in run.marks for reference in mark.references]
        names = [each for each in cited if isinstance(each, str)]
        every = [*names, *(each for entry in self.entries for each in entry.mark.references if isinstance(each, str))]
        found: dict[Reference, list[int]] = {
            name: own for name in every if (own := passages.named(name)) or passages.lacks(name, filter(is_file, every))
        }
        if unknown := [name for name in names if name not in found]:
            return f"no passage has the source {unknown[0]!r}. Give each passage its `source`"
        numbers = {each for each in cited if isinstance(each, int)}
        for number in numbers:
            if known := [found[name] for name in listed.get(number, ()) if isinstance(name, str) and name in found]:
                found[number] = sorted({place for each in known for place in each})
        if left := {number for number in numbers if number not in found}:
            if (numbered := passages.numbered(left)) is None:
                return "the context is one text. Give it as a list of passages"
            found |= {number: numbered.get(number, []) for number in left}
        return found

    def _lists(self, prose: str) -> list[tuple[int, int]]:
        """The lines that list sources. "Sources: oranges and kiwis" names no document, and stays a claim."""
        found, heading, is_open = list[tuple[int, int]](), None, False
        for line in re.finditer(r"\S[^\r\n]*", prose):
            title = _HEADING.fullmatch(line[0].rstrip())
            if title and not title[1]:
                heading, is_open = line.span(), True
                continue
            start = line.start() + (title.start(1) if title else 0)
            if entry := self._entry(prose, start, line.end(), is_open or bool(title)):
                self.entries.append(entry)
                found += filter(None, [heading, line.span()])
            heading, is_open = None, bool(entry and (is_open or title))
        return found

    def _entry(self, prose: str, start: int, end: int, is_headed: bool) -> Entry | None:
        parts = _ENTRY.fullmatch(prose, start, end)
        assert parts
        label, colon, number, rest = parts.groups()
        if not (is_headed or label):
            return None
        pieces = [rest, *re.split(r"[\[\]()<>【】†]|: | [-–—] ", rest)]
        named = [each for piece in pieces for each in self._passages.references(piece.strip(" ."), bare=is_headed)]
        named = list(dict.fromkeys(named + [rest] * bool(rest and self._passages.named(rest))))
        is_title = bool(rest) and not rest.rstrip().endswith((".", "!", "?"))
        is_cited = bool(number) and bool(re.search(rf"[\[^]{number}\]", prose[:start]))
        is_listed = (
            bool(label or is_cited or named) if is_headed else is_title and bool(colon or named or is_file(rest))
        )
        mark = Mark(start, end, self.answer[start:end], named + [rest] * (not named and is_file(rest)))
        return Entry(int(label or number) if label or number else None, mark) if is_listed else None

    def _marks(self, prose: str) -> Iterator[Mark]:
        last = -1
        for found in _MARK.finditer(prose):
            before = prose[max(found.start() - _NEAR, 0) : found.start()]
            references = [] if "\0" in found[0] else self._references(found, before, last == found.start())
            if references and not self._is_copied(found[0], before, references):
                last = found.end()
                yield Mark(*found.span(), found[0], references)

    def _references(self, found: re.Match[str], before: str, follows_mark: bool) -> list[Reference]:
        passages, after = self._passages, found.string[found.end() : found.end() + _NEAR]
        if raised := found["raised"] or found["tag"]:
            return self._footnotes(raised, before, after)
        if inside := found["wide"]:
            number, _, name = inside.partition("†")
            if passages.sourced(name) or is_file(name):
                return [name]
            result = re.fullmatch(r"\d+:(\d{1,3})", number)  # A message's number, and a result's from 0.
            return [int(result[1]) + 1] if result else passages.references(number)
        if not found["square"]:
            references = passages.references(found["round"] or found["last"], bare=False)
            is_prose = found["last"] and not all(is_file(each) or passages.named(str(each)) for each in references)
            return [] if is_prose else references
        references = passages.references(found["square"])
        if (link := found["link"]) is not None:
            if passages.sourced(link) and (references or before.endswith("(") or re.fullmatch(LABEL, found["square"])):
                references = [link]
            elif not all(isinstance(each, int) or passages.sourced(each) for each in references):
                return []
            return [] if before.endswith("!") else references
        if not re.fullmatch(r"[\d, –-]+", found["square"]) or follows_mark:
            return references
        return [] if self._is_index(before, after) or self._is_data(before, references) else references

    def _footnotes(self, raised: str, before: str, after: str) -> list[Reference]:
        word = re.search(r"\w*\Z", before)
        if after[:1].isalnum() or before.endswith((")", "⁻")) or (word and _NO_FOOTNOTE.fullmatch(word[0])):
            return []
        digits = unicodedata.normalize("NFKC", raised).replace("˒", ",")
        is_several = digits.isdecimal() and len(digits) > len(str(len(self._passages.all)))
        return self._passages.references(",".join(digits) if is_several else digits)

    def _is_index(self, before: str, after: str) -> bool:
        """As in a[1] and sys.argv[1], and not as in "by Calloway[1]."."""
        name = re.search(r"(?<![\w.])[A-Za-z_][\w.]*(?<!\.)\Z", before)
        if not name:
            return before.endswith("]")
        is_code = re.search(r"^[a-z]$|_|\w\w\.\w|^[a-z]+[A-Z]", name[0]) or re.match(r" ?=|\.\w|\(", after)
        is_inside = name[0].islower() and re.match(r" (?!and |but |or |while )[a-z]", after)
        return bool(is_code or is_inside) or f"{name[0]}[0]" in self._context

    def _is_data(self, before: str, references: Sequence[Reference]) -> bool:
        """As in "the range [0, 1]". What is taken for a mark is not checked, so a list in doubt is none."""
        if re.search(r"=\s*\Z", before):
            return True
        word = re.search(r"(\w*) ?\Z", before)
        is_beyond = all(isinstance(each, int) and each > len(self._passages.all) > 1 for each in references)
        is_value = word is not None and word[1].lower() in _BEFORE_DATA and not _LEAD_IN.search(before)
        return len(references) > 1 and (is_beyond or is_value)

    def _is_copied(self, mark: str, before: str, references: Sequence[Reference]) -> bool:
        """The context has it after the same word, or in its midst while no passage has such a number."""
        if mark not in self._context:
            return False
        word, own = normalise(before).rpartition(" ")[2], re.escape(mark)
        if word and re.search(rf"(?i)\b{re.escape(word)}[^\w\n]{{0,3}}{own}", self._context):
            return True
        is_beyond = any(isinstance(each, int) and each > len(self._passages.all) > 1 for each in references)
        return is_beyond and bool(re.search(rf"\S ?{own}", self._context))


def _side_by_side(prose: str, marks: Iterator[Mark]) -> list[list[Mark]]:
    runs: list[list[Mark]] = []
    for mark in marks:
        if runs and _BETWEEN.fullmatch(prose, runs[-1][-1].end, mark.start):
            runs[-1].append(mark)
        else:
            runs.append([mark])
    return runs


def _widened(prose: str, marks: list[Mark]) -> tuple[int, int, list[Mark], bool]:
    """With what would be left empty or dangling without the marks, and whether they open their sentence."""
    start, end = marks[0].start, marks[-1].end
    for opening, closing in (*_WRAPPERS, ("*", "*"), ("*", "*"), ("_", "_")):
        if prose.endswith(opening, 0, start) and prose.startswith(closing, end):
            start, end = start - len(opening), end + len(closing)
    if lead_in := _LEAD_IN.search(prose, max(start - _NEAR, 0), start):
        start, end = lead_in.start(), end + prose.startswith(",", end)
    opens_line = re.fullmatch(r"[\s>*•-]*(?:\d+[.)] +)?", prose[prose.rfind("\n", 0, start) + 1 : start])
    is_opening = opens_line or (lead_in and lead_in[0][0].isupper())
    return start, end, marks, bool(is_opening and re.compile(r"[ :*\"“]*[^\W_]").match(prose, end))


def _with_blanks(prose: str, start: int, end: int, leads: bool) -> tuple[int, int]:
    while leads and prose[end] in " :":
        end += 1
    while not leads and start and prose[start - 1] in " \t\xa0" and not prose[end : end + 1].isalnum():
        start -= 1
    return start, end
