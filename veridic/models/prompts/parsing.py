"""Reading a reply into the fields of its form."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from veridic.models.prompts.form import ITEM, Slot, is_bare, walk
from veridic.models.prompts.labels import read_label
from veridic.models.prompts.markup import tag_pattern

_THOUGHT = re.compile(r"\s*(?:<think>)?(.*?)</think>", re.DOTALL | re.IGNORECASE)
_NUMBERED = re.compile(r"(?:^|\s)(\d)[.)]\s", re.MULTILINE)
_LISTED = re.compile(r"^[ \t]*\d+[.)]\s+", re.MULTILINE)
_REFUSAL = re.compile(r"\W*(?:(?:i['’]m|i am) (?:sorry|unable|not able)|sorry,|i (?:can['’]?t|cannot) |as an ai)", re.I)


class Unreadable(ValueError):
    """A reply that does not give its fields. The message says what is wrong with it."""


def read_reply(reply: str, form: list[Slot], restore: Callable[[str], str] = str) -> dict[str, Any]:
    """The fields of `reply` as plain values, each text passed through `restore`. An optional field may be absent."""
    if is_bare(form) and reply in form[0].options:
        return {form[0].name: form[0].meanings[reply]}
    text = without_thought(reply, form)
    found = list(_tagged(text, form))
    if not any(slot.required for slot, _ in found):
        rest = text.rpartition("</think>")[2]
        found += list(_headed(rest, form)) or list(_bare(rest, form))
    elif form[0].kind == "text" and not form[0].bound.one_line and all(slot is not form[0] for slot, _ in found):
        found.append((form[0], _before(text, found[0][0])))
    values = _Reader(restore).record(found)
    for slot in form:
        if slot.required and slot.name not in values:
            raise Unreadable(f"it has no {slot.tag}")
    return values


def without_thought(reply: str, form: list[Slot]) -> str:
    """`reply` without a reasoning model's leading think block. A form's own `think` field is not such a block."""
    own = next((slot for slot in form if slot.name == "think"), None)
    thought = _THOUGHT.match(reply)
    if thought is None:
        if own is None and reply.lstrip().lower().startswith("<think>"):
            raise Unreadable("it ends inside its think block")
        return reply
    rest = reply[thought.end() :]
    if own is not None and any(_tagged(thought[1], own.parts)) and "<think>" not in rest.lower():
        return reply
    return rest


def _tagged(text: str, form: list[Slot]) -> Iterator[tuple[Slot, str]]:
    """Each slot that opens in `text`, with its content. A missing closing tag is implied by the next field."""
    # Under constraints a text may hold "< ", and a model that is refused a tag writes "< tag>" in its place.
    gap = "" if all(f"<{slot.tag}>" in text and f"</{slot.tag}>" in text for slot in form) else r"\s*"
    opening = re.compile("|".join(rf"<{gap}({tag_pattern(slot.tag)})\s*>" for slot in form), re.IGNORECASE)
    position = 0
    while match := opening.search(text, position):
        slot = form[(match.lastindex or 1) - 1]
        closing = re.compile(rf"<{gap}/\s*{tag_pattern(slot.tag)}\s*>", re.IGNORECASE).search(text, match.end())
        following = opening.search(text, match.end())
        ends = [mark.start() for mark in (closing, None if closing and slot.parts else following) if mark]
        position = min(ends, default=len(text))
        yield slot, text[match.end() : position]


def _before(text: str, slot: Slot) -> str:
    """Prose before the first tag stands for a first field that has none, such as the reasoning."""
    return re.split(rf"<\s*{tag_pattern(slot.tag)}\s*>", text, maxsplit=1, flags=re.IGNORECASE)[0]


def _headed(text: str, form: list[Slot]) -> Iterator[tuple[Slot, str]]:
    """Fields written as `Name: content` lines, which chat models fall back on."""
    names = "|".join(rf"({tag_pattern(slot.tag)})" for slot in form)
    heads = list(re.finditer(rf"^[ \t#*]*(?:final )?(?:{names})[ *]*:[ *]*", text, re.IGNORECASE | re.MULTILINE))
    for head, end in zip(heads, [*(head.start() for head in heads[1:]), len(text)], strict=False):
        yield form[(head.lastindex or 1) - 1], text[head.end() : end]


def _bare(text: str, form: list[Slot]) -> Iterator[tuple[Slot, str]]:
    """A reply without any markup is the field itself, when only one is needed and it could be that field."""
    slot, *others = [slot for slot in form if slot.required] or form
    is_listed = slot.kind == "list" and _LISTED.search(text)
    if others or (slot.parts and not is_listed) or _REFUSAL.match(text) or any(_tagged(text, list(walk(form)))):
        return
    if slot.kind != "text" or slot.bound.bare_words is None or len(text.split()) <= slot.bound.bare_words:
        yield slot, text


def _in_two(item: str) -> tuple[str, str]:
    """A numbered item as a question and its answer. A step that asks nothing stands for both."""
    end = re.search(r"\?[*_]*|\n|:\s|$", item := item.strip())
    assert end is not None
    return item[: end.end()], item[end.end() :].strip(" \n-–—*") or item


class _Reader:
    def __init__(self, restore: Callable[[str], str]) -> None:
        self.restore = restore

    def record(self, found: list[tuple[Slot, str]]) -> dict[str, Any]:
        values: dict[str, Any] = {}
        for slot, content in found:
            value = self.value(slot, content)
            if value is None:
                continue
            if slot.kind == "list":
                values.setdefault(slot.name, []).extend(value)
            elif values.setdefault(slot.name, value) != value:
                raise Unreadable(f"it gives {slot.tag} twice, with different content")
        return values

    def value(self, slot: Slot, content: str) -> Any:
        if slot.kind == "list":
            return self.items(slot, content)
        if slot.kind == "group":
            return self.group(slot, content)
        text = self.restore(content.strip())
        if not text.strip(".… \n"):  # Nothing, or the form's own placeholder copied back.
            return None
        if slot.kind == "text":
            return text
        if slot.kind == "label":
            if (label := read_label(text, slot.meanings)) is None:
                raise Unreadable(f"its {slot.tag} is not exactly one of: {', '.join(slot.options)}")
            return label
        try:
            return json.loads(text)
        except ValueError:
            return text  # Validation against the field's type decides: it reads True and 007, for instance.

    def group(self, slot: Slot, content: str) -> dict[str, Any]:
        found = list(_tagged(content, slot.parts))
        if not found:  # Parts given as a numbered list, in order.
            pieces = _NUMBERED.split(content)
            numbered = dict(zip(pieces[-2:0:-2], pieces[:0:-2], strict=True))
            found = [(part, numbered[str(n)]) for n, part in enumerate(slot.parts, 1) if str(n) in numbered]
        first = {part.name: (part, text) for part, text in reversed(found)}
        return self.record(list(first.values()))

    def items(self, slot: Slot, content: str) -> list[Any] | None:
        order = [part.name for part in slot.parts]
        records: list[list[tuple[Slot, str]]] = []
        for part, text in _tagged(content, slot.parts):
            if not records or order.index(part.name) <= order.index(records[-1][-1][0].name):
                records.append([])
            records[-1].append((part, text))
        if not records and len(order) <= 2 and all(part.kind == "text" for part in slot.parts):
            pieces = (_in_two(each) if order[1:] else [each] for each in _LISTED.split(content)[1:])
            records = [list(zip(slot.parts, each, strict=True)) for each in pieces]
        items = [self.record(record) for record in records]
        if order == [ITEM]:
            items = [item[ITEM] for item in items if item]
        return items or None
