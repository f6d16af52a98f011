"""An answer as claims that can be judged one at a time. When in doubt, text is a claim."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from veridic.evidence.chatter import asserted, is_generic, names_sources, presented
from veridic.evidence.markdown import Block, blocks_in, plain
from veridic.evidence.referents import is_clause, is_complete, joined, labelled, leans_back, resolved
from veridic.evidence.sentences import sentence_spans

_BOLD = re.compile(r"(\*\*|__)((?:(?!\1).)+)\1")
_BOLD_LABEL = re.compile(r"^(\*\*[^*]+?)(?:\*\* +[–—-] |(?<=[a-z]{4})\.\*\* +(?=\S))")
_LABEL = re.compile(r"([^:\"“]{1,60}): (.+)")
_SHORT_ANSWER = re.compile(r"(?:yes|no|none|true|false)\b|\W*\d[\d\W]*\w*$", re.IGNORECASE)
_ORNAMENT = re.compile(r"^(?:[\u2600-\u27bf\U0001f300-\U0001faff\ufe0f]+ ?|\[[ xX]\] )+(?=\w)")
_STEP = re.compile(r"^Step \d+(?:[:.)]| [–—-]) ", re.IGNORECASE)
_FOOTNOTE = re.compile(r"\[\^[^\]]{1,30}\]: ")
# It counts the list, and is no fact of any one item.
_COUNT = re.compile(
    r"^(?:the )?(?:two|three|four|five|six) (?=(?:\w+ )?(?!(?:hour|day|week|month|year)s)[a-z]+s\b)", re.I
)
_MARKS = {"✓": "yes", "✔": "yes", "✅": "yes", "✗": "no", "✘": "no", "❌": "no"}


@dataclass(frozen=True)
class Claim:
    start: int
    end: int
    statement: str  # Stands alone, where `answer[start:end]` may lean on the text around it.
    is_code: bool = False


@dataclass
class _Lead:
    """A heading, lead-in or parent bullet, and its own claim in case no statement under it takes its words."""

    text: str
    depth: int
    claim: Claim | None = None
    lists_sources: bool = False


def claims_in(answer: str) -> list[Claim]:
    """The claims in order, not overlapping. A refusal or a greeting has none."""
    blocks = blocks_in(answer)
    reader = _Reader()
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        reader.read(block, following)
    claims = reader.claims + [lead.claim for lead in reader.leads if lead.claim]
    if not claims and blocks and (bold := _BOLD.fullmatch(blocks[0].text)) and blocks[0].kind == "prose":
        # A bold line with no claim under it was the answer, not a title.
        text = asserted(_words(bold[2]))
        return [Claim(blocks[0].start, blocks[0].end, _finished(text))] if text and not is_generic(text) else []
    return sorted(claims, key=lambda claim: claim.start)


@dataclass
class _Reader:
    claims: list[Claim] = field(default_factory=list)
    leads: list[_Lead] = field(default_factory=list)
    above: list[_Lead] = field(default_factory=list)  # The leads in force, outermost first. A heading's depth is -1.
    unfinished: _Lead | None = None  # A lead-in that the next paragraph completes.
    previous: str = ""
    depth: int = 0

    def read(self, block: Block, following: Block | None) -> None:
        unfinished, self.unfinished = self.unfinished, None
        if block.depth < self.depth:  # A list has ended, and its lead-in with it.
            self.above = [lead for lead in self.above if lead.depth < block.depth]
        self.depth = block.depth
        if block.kind == "code":
            self.claims.append(Claim(block.start, block.end, block.text, is_code=True))
            return
        if block.kind == "row":
            self._state(block.start, block.end, _row(block.cells), is_listed=True)
            return
        if _FOOTNOTE.match(block.text) or (self.above and self.above[-1].lists_sources and _is_reference(block)):
            return
        self.above = [lead for lead in self.above if lead.depth < block.depth and not lead.lists_sources]
        if following and _is_title(block) and not (unfinished and unfinished.text and block.kind == "prose"):
            self.above, self.previous = [], ""
            self._lead(block.start, block.end, re.sub(r"^\d+[.)] ", "", _words(block.text)), depth=-1)
            return
        has_list = following is not None and (
            following.depth > block.depth or (block.depth == 0 and following.kind in ("row", "code"))
        )
        sentences = list(_sentences(block))
        for number, (start, end, text) in enumerate(sentences):
            is_last = number == len(sentences) - 1
            found = _LABEL.match(text)
            if is_last and following and (text.endswith(":") or (has_list and _is_unfinished(text))):
                self._lead(start, end, text, block.depth)
                self.unfinished = None if has_list or is_complete(self.above[-1].text) else self.above[-1]
            elif found and block.start + number > 0 and names_sources(found[1]) and not is_clause(found[2]):
                self.above.append(_Lead("", block.depth, lists_sources=True))
                return
            else:
                statement = self._statement(text)
                if unfinished and statement and number == 0:
                    statement, unfinished.claim = joined(unfinished.text, statement), None
                self._state(start, end, statement, is_listed=block.depth > 0 and number == 0)
                if found and number == 0 and not is_generic(found[1]) and not is_clause(found[1]):
                    self.above.append(_Lead(found[1], block.depth))

    def _statement(self, sentence: str) -> str:
        label, value = found.groups() if (found := _LABEL.match(sentence)) else ("", sentence)
        if label and (is_generic(label) or presented(asserted(label)) is not None) and not _has_figure(label):
            label, sentence = "", value
        if label and asserted(label) == label and not is_clause(label):
            value = asserted(value)
            return value and labelled(label, value)
        text = asserted(sentence)
        if presented(text) is not None and not _has_figure(text) and not is_clause(presented(text) or ""):
            return ""
        return "" if " " in text and is_generic(text) else resolved(text, self.previous)

    def _state(self, start: int, end: int, text: str, is_listed: bool) -> None:
        if not re.search(r"[^\s.,;:!?*_|()\[\]-]", text) or (self.claims and not re.search(r"\w", text)):
            return
        self.previous = text
        for lead in reversed(self.above if is_listed or leans_back(text) else []):
            longer = joined(lead.text if is_complete(lead.text) else _COUNT.sub("", lead.text), text)
            if longer != text:
                lead.claim, text = None, longer
            if is_clause(lead.text):  # It names its own subject.
                break
        self.claims.append(Claim(start, end, _finished(text)))

    def _lead(self, start: int, end: int, written: str, depth: int) -> None:
        text = resolved(asserted(written), self.previous).rstrip(": ")
        topic = presented(text)
        text = text if topic is None else topic
        lead = _Lead("" if is_generic(text) else text, depth, lists_sources=names_sources(text))
        is_fact = depth >= 0 and topic is None and is_complete(text)
        if lead.text and (is_fact or _SHORT_ANSWER.match(text) or (_has_figure(text) and is_clause(text))):
            lead.claim = Claim(start, end, _finished(text))
        self.leads.append(lead)
        self.above.append(lead)
        self.previous = lead.text if is_clause(lead.text) else self.previous if not lead.text else ""


def _sentences(block: Block) -> Iterator[tuple[int, int, str]]:
    spans = sentence_spans(block.text)
    label = _BOLD_LABEL.match(block.text)
    is_labelled = label is not None and not is_clause(label[1]) and not _SHORT_ANSWER.match(plain(label[1]))
    if label and is_labelled and len(spans) > 1 and spans[0][1] <= label.end():
        spans[:2] = [(spans[0][0], spans[1][1])]
    for start, end in spans:
        text = block.text[start:end]
        yield block.start + start, block.start + end, _words(_BOLD_LABEL.sub(r"\1**: ", text) if is_labelled else text)


def _words(markdown: str) -> str:
    return _ORNAMENT.sub(lambda found: "No: " if found[0][0] in "❌✗✘" else "", _STEP.sub("", plain(markdown)))


def _is_title(block: Block) -> bool:
    """A heading or a bold line, unless it is a sentence or the answer itself."""
    text = plain(block.text)
    is_marked = block.kind == "heading" or (block.depth == 0 and bool(_BOLD.fullmatch(block.text)))
    return is_marked and not text.endswith((".", "!")) and not (block.kind == "prose" and is_complete(text))


def _is_unfinished(text: str) -> bool:
    return not text.endswith((".", "!", "?")) and not _LABEL.match(text) and not is_complete(text)


def _is_reference(block: Block) -> bool:
    """Whether a block under "Sources" is one more entry."""
    looks_cited = re.match(r"\[|\S*(?:://|\.[a-z]{2,4}\b)", block.text)
    return block.kind == "prose" and (block.depth > 0 or bool(looks_cited))


def _row(cells: tuple[tuple[str, str], ...]) -> str:
    (head, key), *others = [(head, _MARKS.get(cell.rstrip("\ufe0f"), cell)) for head, cell in cells]
    values = [(head, cell) for head, cell in others if re.search(r"\w", cell) and not names_sources(head)]
    if not values:
        return key and labelled(head, key)
    key = key if re.search(r"[^\W\d]", key) else f"{head} {key}".strip()
    if len(values) == 1 and is_generic(values[0][0]):
        return labelled(key, values[0][1])
    facts = "; ".join(labelled(head, cell) for head, cell in values)
    return f"{key}: {facts}" if key else facts


def _has_figure(text: str) -> bool:
    return bool(re.search(r"\d", text))


def _finished(text: str) -> str:
    text = re.sub(r"(?:[,;] (?:and|or))?[,;: ]*$", "", text) or text
    if text.split()[0].isalpha() and text.split()[0].islower():
        text = text[0].upper() + text[1:]
    return text if re.search(r"""[.!?…。！？]["'”’)]*$""", text) else f"{text}."
