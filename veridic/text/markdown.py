"""Where the parts of a Markdown text stand, by character."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, pairwise

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

Range = tuple[int, int]

_BLOCKS = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
# Without these rules, each token's text stands in the source as it is.
_INLINE = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")
_INLINE.disable(["link", "image", "autolink", "entity", "text_join"])
_WHOLE = ("heading", "tr", "fence", "code_block", "hr")  # No part of these goes alone.
_ROW = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_PREFIX = re.compile(r"(?:[ \t>]|(?:[-+*•]|\d{1,9}[.)]|Step \d+[.:]|\[[ xX]\])[ \t])*")
_ENCLOSED = re.compile(r"(?=(!?\[)[^\[\]]*(\](?:\((?:[^()\s]|\([^()\s]*\))*\))?)|(\()[^()]*(\))|(“)[^“”]*(”))")


@dataclass
class Unit:
    """A line of a paragraph, a table's row, or a whole heading, rule or block of code."""

    kind: str  # Its HTML tag, or "th" for a table's head.
    rows: range
    parents: tuple[SyntaxTreeNode, ...]  # The outermost first. A line's last is its paragraph.

    @property
    def place(self) -> tuple[str, ...]:
        """The same for the items of one list."""
        return (*(parent.type for parent in self.parents), self.kind)


def rows_of(text: str) -> list[Range]:
    """Each with its line break."""
    return list(pairwise(accumulate(map(len, _ROW.findall(text)), initial=0)))


def units_of(text: str) -> list[Unit]:
    """In the text's order. They hold every row that has more than blanks and a container's marks."""
    units = list(_units(SyntaxTreeNode(_BLOCKS.parse(text)), ()))
    taken = {row for unit in units for row in unit.rows}
    others = [n for n, row in enumerate(_ROW.findall(text)) if n not in taken and row.strip("> \t\r\n")]
    return sorted([*units, *(Unit("other", range(n, n + 1), ()) for n in others)], key=lambda unit: unit.rows.start)


def _units(node: SyntaxTreeNode, parents: tuple[SyntaxTreeNode, ...]) -> Iterator[Unit]:
    for child in node.children:
        start, end = child.map or (0, 0)
        if child.type == "thead":
            yield Unit("th", range(start, start + 2), parents)
        elif child.type in _WHOLE or (child.type == "list_item" and not child.children):
            yield Unit(child.tag, range(start, end), parents)
        elif child.type == "paragraph":
            yield from (Unit("p", range(row, row + 1), (*parents, child)) for row in range(start, end))
        else:
            yield from _units(child, (*parents, child))


def content_of(text: str, start: int, end: int) -> Range:
    """A row without its indent, bullet, number and trailing blanks."""
    prefix = _PREFIX.match(text, start, end := start + len(text[start:end].rstrip()))
    return prefix.end() if prefix else start, end


def pairs_in(text: str) -> list[tuple[Range, Range]]:
    """The opening and the closing mark of each emphasis, code span, link, bracket and quotation."""
    pairs, opened, at = list[tuple[Range, Range]](), list[Range](), 0

    def next_one(written: str) -> Range:
        nonlocal at
        start = max(text.find(written, at), at)
        at = start + len(written)
        return start, at

    for token in _INLINE.parseInline(text)[0].children or []:
        mark = next_one(token.markup or token.content)
        if token.type == "code_inline":
            end = re.compile(f"(?<!`){token.markup}(?!`)").search(text, at)
            at = end.start() if end else at
            pairs.append((mark, next_one(token.markup)))
        elif token.nesting > 0:
            opened.append(mark)
        elif token.nesting < 0:
            pairs.append((opened.pop(), mark))
    for found in _ENCLOSED.finditer(text):
        last = found.lastindex or 0
        if not text.endswith(("![", "]("), 0, found.start() + 1):
            pairs.append((found.span(last - 1), found.span(last)))
    return pairs + [(found.span(1), found.span(2)) for found in re.finditer(r'(?<!\w)(")[^"]*(")', text)]


def has_same_marks(old: str, new: str) -> bool:
    """Whether `new` can stand where `old` stood: it opens and closes what that did, and has as many cells."""

    def loose(text: str) -> list[str]:
        paired = {place for pair in pairs_in(text) for mark in pair for place in range(*mark)}
        return [found[0] for found in re.finditer(r'[*`|\[\]()“”"\r\n]|~~|__', text) if found.start() not in paired]

    return loose(old) == loose(new)
