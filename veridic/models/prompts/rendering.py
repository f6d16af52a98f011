"""Fields and forms as the text of a prompt."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from pydantic_core import to_jsonable_python

from veridic.models.prompts.form import ITEM, Slot, is_bare, tag_of, walk
from veridic.models.prompts.markup import escape


def render_inputs(values: Mapping[str, Any], tags: Collection[str]) -> str:
    """Each input between its tags. One that is empty is left out."""
    texts = {tag_of(name): render_value(value, tags) for name, value in values.items()}
    return "\n".join(f"<{tag}>{text}</{tag}>" for tag, text in texts.items() if text)


def render_value(value: Any, tags: Collection[str]) -> str:
    plain = to_jsonable_python(value, fallback=str)
    text = escape(_plain(plain), tags)
    return f"\n{text}\n" if text and isinstance(plain, list | dict) and len(plain) > 1 else text


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return "\n".join(f"{key.replace('_', ' ')}: {text}" for key, item in value.items() if (text := _plain(item)))
    if isinstance(value, list):
        items = [text for item in value if (text := _plain(item))]
        return items[0] if len(items) == 1 else "\n".join(f"- {item}" for item in items)
    return "" if value is None else str(value)


def render_form(form: list[Slot]) -> str:
    """What the model is told about the shape of its reply."""
    if is_bare(form):
        options = form[0].options
        if all(option.isalpha() for option in options) and not form[0].given:
            return f"Reply with one word: {_either(options)}."
        return f"Reply with exactly one of: {' | '.join(options)}"
    legend = "".join(f"{slot.tag}: {slot.hint}\n" for slot in walk(form) if slot.hint)
    return f"{legend}Reply in this form:\n{_skeleton(form)}"


def _either(options: list[str]) -> str:
    return " or ".join(filter(None, [", ".join(options[:-1]), options[-1]]))


def _skeleton(form: list[Slot]) -> str:
    inside = {
        "text": lambda slot: "...",
        "label": lambda slot: " | ".join(slot.options) if slot.given else _either(slot.options),
        "json": lambda slot: f"JSON that fits {json.dumps(slot.json_schema)}",
        "group": lambda slot: f"\n{_skeleton(slot.parts)}\n",
        "list": lambda slot: f"\n{_skeleton(slot.parts)}\n(repeat as needed, at most {slot.bound.items} times)\n",
    }
    return "\n".join(f"<{slot.tag}>{inside[slot.kind](slot)}</{slot.tag}>" for slot in form)


def render_reply(form: list[Slot], values: Mapping[str, Any], tags: Collection[str]) -> str:
    """The reply that would give `values`, for demos and training data. A field without a value is left out."""
    present = {slot.name: to_jsonable_python(values[slot.name], fallback=str) for slot in form if slot.name in values}
    if not is_bare(form):
        return _fields(form, present, tags)
    label = present.get(form[0].name, "")
    return escape(next((word for word, own in form[0].labels.items() if own == label), label), tags)


def _fields(form: list[Slot], values: Mapping[str, Any], tags: Collection[str]) -> str:
    lines = []
    for slot in form:
        value = values.get(slot.name)
        if value is None:
            continue
        if slot.kind in ("group", "list"):
            items = value if slot.kind == "list" else [value]
            items = [{ITEM: item} for item in items] if slot.parts[0].name == ITEM else items
            text = "".join(f"\n{_fields(slot.parts, item, tags)}" for item in items) + "\n"
        else:
            text = escape(json.dumps(value, ensure_ascii=False) if slot.kind == "json" else str(value), tags)
        lines.append(f"<{slot.tag}>{text}</{slot.tag}>")
    return "\n".join(lines)
