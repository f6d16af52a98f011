"""Markdown as blocks that know their place in the source, and as plain words."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

# Indented text and text above a rule are prose in a model's answer, not code and not a heading.
_PARSER = MarkdownIt("js-default").disable(["code", "lheading"])
_PARSER.parse("*The parser builds its rule tables on first use, which threads must not race for.*")

_LINE_END = re.compile(r"\r\n?|\n")
_BULLET = re.compile(r"(?<![^\r\n])([ \t]*)[•◦▪‣●·–](?=[ \t])")
# "412." and "1984. It was…" are answers that look like numbered lists.
_NO_LIST = re.compile(r"(\A\s*(?!1\.)\d+|(?<![^\r\n])\d{3,}|(?<![^\r\n])\d+(?=\.[ \t]*(?![^\r\n])))\.")
_STARTS_AFRESH = re.compile(r"[*_\[(]|[^:.]{1,40}: ")
_WRAPPED_WIDTH = 60
_UNDERLINE = re.compile(r"[ \t]*\r?\n(-{4,})(?![^\r\n])")  # As long as its heading, which a rule is not.

_CITED = r"(?:source|doc(?:ument)?|passage|context|chunk|ref(?:erence)?|cit(?:e|ation)|page|pp?\.|section)s?"
_CODE_OR_CITATION = re.compile(
    rf"""(?P<code>`[^`]+`)
    | (?: (?<!\bis\ )(?<!\bare\ )(?<!returns\ ) \[\[?[1-9]\d{{0,2}}(?:\s?[,;–-]\s?\d{{1,3}})*\]\]?
        | \[\^[^\]]{{1,30}}\] | \[{_CITED}(?:\]|[\s_#-]*[:\d][^\]]{{0,200}}\])
      ) (?:\([^()\s]*\))?
    | \((?:see\ )?{_CITED}(?::(?:[^()]|\([^()]*\)){{0,300}}|[\s_#-]*\d+(?:[\s,;&–-]|and|\d|{_CITED})*)\)
    | [(\[][\w/-]+\.(?:pdf|docx?|md|txt|html?)(?:,[^()\[\]]{{0,30}})?[)\]](?!\()
    | \(\[[^\]]{{1,100}}\]\([^()\s]*\)\)
    | 【[^】]{{0,80}}†[^】]{{0,80}}】 | 【[\d:]+】""",
    re.IGNORECASE | re.VERBOSE,
)
_TAG = re.compile(r"</?(?:br|p|b|i|u|em|strong|sup|sub|ul|ol|li|div|span|answer)\s*/?>", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    kind: Literal["heading", "prose", "row", "code"]
    start: int
    end: int
    text: str  # Prose is as long as its span, with blanks for line breaks and quote markers.
    depth: int  # How many lists hold it.
    cells: tuple[tuple[str, str], ...] = ()  # A row's column heads and values.


def blocks_in(source: str) -> list[Block]:
    # Every change keeps the length, so that offsets hold.
    text = _NO_LIST.sub(r"\1．", _BULLET.sub(r"\1-", source.replace("\0", " ").replace("\ufeff", " ")))
    starts = [0, *(found.end() for found in _LINE_END.finditer(text)), len(text)]
    tokens = _PARSER.parse(text)
    if any(token.level >= _PARSER.options["maxNesting"] - 1 for token in tokens):  # The parser skips what lies deeper.
        spans = (trimmed(text, start, end) for start, end in pairwise(starts))
        return [Block("prose", start, end, source[start:end], 0) for start, end in spans if start < end]
    blocks: list[Block] = []
    heads: list[str] = []
    depth = 0
    for number, token in enumerate(tokens):
        if token.tag == "li":
            depth += token.nesting
        if not token.map:
            continue
        start, end = trimmed(text, starts[token.map[0]], starts[token.map[1]])
        if token.type == "fence" and token.content.strip():
            blocks.append(Block("code", start, end, token.content.strip(), depth))
        elif token.type == "tr_open":
            cells = [plain(cell) for cell in re.split(r"(?<!\\)\|", source[start:end].lstrip("> ").strip("|"))]
            if tokens[number - 1].type == "thead_open":
                heads = cells
            else:
                pairs = tuple(zip(heads + [""] * len(cells), cells, strict=False))
                blocks.append(Block("row", start, end, source[start:end], depth, pairs))
        elif token.type == "inline" and tokens[number - 1].tag not in ("th", "td"):
            lines = [Block("prose", a, b, source[a:b], depth) for a, b in _lines(token, text, starts)]
            underline = _UNDERLINE.match(text, end)
            is_heading = tokens[number - 1].type == "heading_open" or (underline and len(underline[1]) == end - start)
            blocks += [replace(line, kind="heading") for line in lines] if is_heading else _unwrapped(lines)
    return blocks


def _lines(token: Token, text: str, starts: list[int]) -> Iterator[tuple[int, int]]:
    """Where each line of a paragraph stands, without its list or quote marker."""
    first, last = token.map or (0, 0)
    at = starts[first]
    for line in filter(None, map(str.strip, token.content.split("\n"))):
        line_end = _LINE_END.search(text, text.find(line, at), starts[last])
        start = text.rfind(line, at, line_end.start() if line_end else starts[last])
        at = start + len(line)
        yield start, at


def _unwrapped(lines: list[Block]) -> list[Block]:
    """Models end a thought with a line break. Only lines that seem wrapped are joined."""
    blocks = lines[:1]
    for above, line in pairwise(lines):
        runs_on = line.text[0].islower() or above.text.endswith(",") or len(above.text) >= _WRAPPED_WIDTH
        if runs_on and not above.text.endswith((":", "*")) and not _STARTS_AFRESH.match(line.text):
            joined = blocks[-1].text + " " * (line.start - above.end) + line.text
            blocks[-1] = replace(blocks[-1], end=line.end, text=joined)
        else:
            blocks.append(line)
    return blocks


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())


def uncited(text: str) -> str:
    """`text` with blanks in place of its citation marks."""
    return _CODE_OR_CITATION.sub(lambda found: found["code"] or " " * len(found[0]), text)


def plain(text: str) -> str:
    """The words of inline Markdown, without citation marks, emphasis or link targets."""
    text = re.sub(r"(?<=\w)\*(?=\w)", r"\\*", _TAG.sub(" ", uncited(text)))  # 2*3*4 is not 234.
    tokens = _PARSER.parseInline(text)[0].children or []
    # A sentence cut from a bold passage has half of a pair of markers.
    parts = [re.sub(r"\*\*(?!\d)|(?<!\d)\*\*", "", t.content) if t.type == "text" else t.content for t in tokens]
    words = re.sub(r" (?=[,.;:!?)](?:[\s,.]|$))", "", " ".join("".join(parts).split()))
    return re.sub(r",+(?=[,.](?:\s|$))", "", words)
