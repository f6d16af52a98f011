"""A reply's form as a grammar for a server, in the part of GBNF that llama.cpp and vLLM's xgrammar share."""

import json
import re

from veridic.models.fitting import closing, opening
from veridic.models.form import Slot, is_bare, walk
from veridic.models.markup import escape

_CHARACTERS_A_TOKEN = 5  # A grammar counts characters, and English has a little over four to the token.
_MOST_REPEATS = 1500  # llama.cpp refuses 2,000.
# As in this process, text has content, is not the form's "..." copied back, and holds no tag.
_TEXT = r"""
first ::= " "? "."? [^ \t\r\n<.…]
line ::= [^<\n] | "<" [ =0-9]
lines ::= [^<] | "<" [ =0-9]
"""


def grammar_of(form: list[Slot]) -> str:
    items: list[str] = []
    root = _label(form[0]) if is_bare(form) else _fields(form, items)
    return f"root ::= {root}{_TEXT}" + "".join(f"item-{number} ::= {rule}\n" for number, rule in enumerate(items, 1))


def ended_at_bounds(reply: str, form: list[Slot]) -> list[str]:
    """A warning for each field that the grammar, and not the model, brought to its end."""
    bounded = {slot.tag: most for slot in walk(form) if slot.kind == "text" and (most := _most(slot))}
    return [
        f"The field <{tag}> was ended at its bound of {most} characters."
        for tag, most in bounded.items()
        if any(len(text) >= most for text in re.findall(f"<{tag}>(.*?)</{tag}>", reply, re.DOTALL))
    ]


def _fields(form: list[Slot], items: list[str]) -> str:
    return " ".join(f"{_literal(opening(slot))} {_content(slot, items)} {_literal(closing(slot))}" for slot in form)


def _content(slot: Slot, items: list[str]) -> str:
    """A list's item is added to `items` as a rule. Written in place, llama.cpp multiplies its bounds and refuses."""
    if slot.kind == "label":
        return _label(slot)
    if slot.parts and slot.kind == "list":
        items.append(_fields(slot.parts, items))
        return f"item-{len(items)}{{1,{slot.bound.items}}}"
    if slot.parts:
        return _fields(slot.parts, items)
    most = _most(slot)
    return f"first {'line' if slot.bound.one_line else 'lines'}{f'{{0,{most - 1}}}' if most else '*'}"


def _most(slot: Slot) -> int | None:
    most = _CHARACTERS_A_TOKEN * (slot.bound.tokens or 0)
    return most if 0 < most <= _MOST_REPEATS else None


def _label(slot: Slot) -> str:
    spellings = dict.fromkeys(each for option in slot.options for each in (option, option[0].upper() + option[1:]))
    return f"({' | '.join(_literal(escape(each, [slot.tag])) for each in spellings)})"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
