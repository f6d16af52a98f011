"""Sentences taken out of a Markdown text, so that what is left is still well-formed."""

import re
from collections.abc import Iterable
from itertools import groupby, pairwise

from veridic.text.lines import lines_of
from veridic.text.markdown import Range, Unit, content_of, pairs_in, rows_of, units_of
from veridic.types import Passage

_LEAD_IN = re.compile(r".*:[*_]*")
_BOLD_LINE = re.compile(r"(\*\*|__)[^*_]*[^*_.!?]\1")
_NUMBERED = re.compile(r"([ \t>]*(?:#+ )?(?:\*\*)?(?:Step )?)(\d{1,9})[.):](?!\d)")
_OPENS_A_BLOCK = re.compile(r"(?:\d{1,9}(?=[.)](?:\s|$))|(?=[-+*](?:\s|$)|#+(?:\s|$)|>|```|~~~|[-=*_ ]+$))")


def without(text: str, sentences: Iterable[Range]) -> str:
    """A table's row, a heading and a block of code go whole. So does whatever only led to what is gone."""
    cut = _Cut(text)
    for start, end in sentences:
        cut.gone.update(range(start, end))
    return cut.written() if cut.gone else text


class _Cut:
    def __init__(self, text: str) -> None:
        self.text, self.rows, self.units = text, rows_of(text), units_of(text)
        self.gone = set[int]()  # Places of characters.
        self.dead = set[int]()  # Numbers of rows.

    def written(self) -> str:
        for unit in self.units:
            if self._is_gone(unit):
                self.dead.update(unit.rows)
        self._drop_dependents()
        self._drop_orphans()
        rows = {n: self.text[slice(*row)] for n, row in enumerate(self.rows) if n not in self.dead}
        for _, lines in groupby((unit for unit in self.units if unit.kind == "p"), lambda unit: id(unit.parents[-1])):
            if new := self._paragraph(own := [line.rows.start for line in lines]):
                rows = {n: row for n, row in rows.items() if n not in own} | new
        self._renumber(rows)
        return self._joined(rows)

    def _content(self, row: int) -> Range:
        return content_of(self.text, *self.rows[row])

    def _is_gone(self, unit: Unit) -> bool:
        start, end = self.rows[unit.rows[0]][0], self.rows[unit.rows[-1]][1]
        if self.gone.isdisjoint(range(start, end)):
            return False
        left = (self.text[n] for n in range(*self._content(unit.rows.start)) if n not in self.gone)
        return unit.kind != "p" or not any(map(str.isalnum, left))

    def _lives(self, unit: Unit) -> bool:
        return unit.rows.start not in self.dead

    def _drop_dependents(self) -> None:
        """A table goes with its head, and an item with its first block: the rest would seem to be another's."""
        for whole, units in self._wholes():
            first = [unit for unit in units if unit.kind == units[0].kind == "p" and unit.parents == units[0].parents]
            if not any(map(self._lives, first or units[:1])):
                self.dead.update(whole)

    def _wholes(self) -> Iterable[tuple[range, list[Unit]]]:
        wholes: dict[int, tuple[range, list[Unit]]] = {}
        for unit in self.units:
            for parent in (each for each in unit.parents if each.type in ("table", "list_item") and each.map):
                wholes.setdefault(id(parent), (range(*parent.map or ()), []))[1].append(unit)
        return reversed(wholes.values())

    def _drop_orphans(self) -> None:
        """From the end, since an orphan may be all that another one had."""
        after: Unit | None = None  # The next that lives.
        for unit, following in reversed(list(pairwise(self.units))):
            after = following if self._lives(following) else after
            if after is following or not self._lives(unit) or not self._is_orphan(unit, following, after):
                continue
            if unit.kind == "p":
                start, end = self._content(unit.rows.start)
                last = lines_of([Passage(text=self.text[start:end])])[-1]
                self.gone.update(range(start + last.start * (not self._is_title(unit)), end))
            if unit.kind != "p" or self._is_gone(unit):
                self.dead.update(unit.rows)
        self._drop_dependents()
        for unit in filter(self._lives, self.units):
            if unit.kind != "hr" or unit is self.units[0]:
                break
            self.dead.update(unit.rows)

    def _is_orphan(self, unit: Unit, following: Unit, after: Unit | None) -> bool:
        if unit.kind == "th":
            return following.kind == "tr" and (after is None or after.kind != "tr")
        ends_section = after is None or after.kind == "hr"
        if unit.kind == "hr":
            return ends_section
        if _is_heading(unit):
            return ends_section or bool(after and _is_heading(after) and after.kind <= unit.kind)
        if self._is_title(unit):
            return ends_section or bool(after and (_is_heading(after) or self._is_title(after)))
        if not self._leads_in(unit):
            return False
        return after is None or after.place != following.place or (after.place == unit.place and self._leads_in(after))

    def _left_of(self, unit: Unit) -> str:
        places = range(*self._content(unit.rows.start)) if unit.kind == "p" else ()
        return "".join(self.text[n] for n in places if n not in self.gone).strip()

    def _is_title(self, unit: Unit) -> bool:
        return len(unit.parents) == 1 and bool(_BOLD_LINE.fullmatch(self._left_of(unit)))

    def _leads_in(self, unit: Unit) -> bool:
        return bool(_LEAD_IN.fullmatch(self._left_of(unit)))

    def _paragraph(self, rows: list[int]) -> dict[int, str]:
        """Its living rows. A mark stays if any word that it encloses does, and the first row gives its bullet."""
        text, first, last = self.text, self._content(rows[0])[0], self._content(rows[-1])[1]
        living = [row for row in rows if row not in self.dead]
        if not living or (living == rows and self.gone.isdisjoint(range(first, last))):
            return {}
        kept = {n for row in living for n in range(*self._content(row))} - self.gone
        marks: dict[int, bool] = {}  # Whether each opens.
        pairs = [[range(first + start, first + end) for start, end in pair] for pair in pairs_in(text[first:last])]
        words = kept.difference(*(mark for pair in pairs for mark in pair))
        for opening, closing in pairs:
            inside = [n for n in range(opening.stop, closing.start) if n in words and not text[n].isspace()]
            if not kept.issuperset([*opening, *closing]):
                kept.difference_update(opening, closing)
                marks |= dict.fromkeys(opening, True) | dict.fromkeys(closing, False) if inside else {}
        places = [n for n in sorted(kept) if not text[n].isspace()]
        pieces = {n: text[n] for n in kept}
        for place in sorted(marks, key=lambda n: -n if marks[n] else n):  # Each moves up to its nearest word.
            if marks[place]:
                near = next(n for n in places if n > place)
                pieces[near] = text[place] + pieces[near]
            else:
                pieces[max(n for n in places if n < place)] += text[place]
        written = {}
        for row in living:
            (begin, stop), (start, end) = self.rows[row], self._content(row)
            runs = (
                "".join(pieces[n] for n in run) for own, run in groupby(range(start, end), kept.__contains__) if own
            )
            content = " ".join(filter(None, map(str.strip, runs)))
            moves_up = row == living[0] != rows[0] and not text[begin:start].strip(" \t>")
            if (start not in kept or moves_up) and (block := _OPENS_A_BLOCK.match(content)):
                content = f"{block[0]}\\{content[block.end() :]}"
            prefix = text[self.rows[rows[0]][0] : first] if moves_up else text[begin:start]
            written[rows[0] if moves_up else row] = prefix + content + text[end:stop]
        return written

    def _renumber(self, rows: dict[int, str]) -> None:
        """By the numbers as written, since chat models' lists are often several to a parser."""
        before: dict[str, tuple[int, int]] = {}  # For each kind of row: its last number, and how many are gone.
        for unit in (unit for unit in self.units if unit.kind == "p" or _is_heading(unit)):
            if not (old := _NUMBERED.match(self.text, *self.rows[row := unit.rows.start])):
                continue
            number, (last, lost) = int(old[2]), before.get(old[1], (0, 0))
            lost *= number == last + 1
            new = _NUMBERED.match(rows.get(row, ""))
            if new and new.groups() == old.groups():
                rows[row] = f"{old[1]}{number - lost}{rows[row][new.end(2) :]}" if lost else rows[row]
            else:
                lost += 1
            before[old[1]] = number, lost

    def _joined(self, rows: dict[int, str]) -> str:
        """Where rows are gone, one blank row parts the blocks around them, and none the items of a tight list."""
        used = {row: unit for unit in self.units for row in unit.rows}
        written: list[str] = []
        for _, run in groupby(range(len(self.rows)), lambda row: row in rows and row in used):
            own = list(run)
            if all(row in rows for row in own):
                written += (rows[row] for row in own)
            elif written and own[-1] + 1 in rows:
                blanks = [self.text[slice(*self.rows[row])] for row in own if row not in used]
                above, below = used[own[0] - 1], used[own[-1] + 1]
                opens_list = below.place[0].endswith("list") and _are_together(below, used.get(own[-1], above))
                if blanks or not (opens_list or _are_together(above, below)):
                    written.append(min(blanks, key=len, default=written[-1][len(written[-1].rstrip("\r\n")) :]))
        return "".join(written).rstrip() + self.text[len(self.text.rstrip()) :] * bool(written)


def _is_heading(unit: Unit) -> bool:
    return unit.kind[0] == "h" and unit.kind != "hr"


def _are_together(*units: Unit) -> bool:
    return all(unit.parents and unit.parents[0] is units[0].parents[0] for unit in units)
