"""A reply's form as a grammar for a server, in the part of GBNF that llama.cpp and vLLM's xgrammar share."""

import json
import re

from veridic.models.prompts.fitting import closing, opening
from veridic.models.prompts.form import Slot, is_bare, walk
from veridic.models.prompts.markup import escape

_CHARACTERS_A_TOKEN = 8  # Twice English's. A bound is there to end a model that runs on, and must cut no quote.
_MOST_REPEATS = 1500  # llama.cpp refuses 2,000.
_MOST_COMPARISONS = 8  # In one field, such as "< 5".
# As in this process, text has content, is not the form's "..." copied back, and holds no tag.
_FIRST = r"""
first ::= " "? "."? [^ \t\r\n<.…]
"""


def grammar_of(form: list[Slot]) -> str:
    rules: dict[str, str] = {}
    root = _label(form[0]) if is_bare(form) else _fields(form, rules)
    return f"root ::= {root}{_FIRST}" + "".join(f"{name} ::= {rule}\n" for rule, name in rules.items())


def ended_at_bounds(reply: str, form: list[Slot]) -> list[str]:
    """A warning for each field that the grammar, and not the model, brought to its end."""
    bounded = {slot.tag: most for slot in walk(form) if slot.kind == "text" and (most := _most(slot))}
    return [
        f"The field <{tag}> was ended at its bound of {most} characters."
        for tag, most in bounded.items()
        if any(len(text) >= most for text in re.findall(f"<{tag}>(.*?)</{tag}>", reply, re.DOTALL))
    ]


def _fields(form: list[Slot], rules: dict[str, str]) -> str:
    return " ".join(f"{_literal(opening(slot))} {_content(slot, rules)} {_literal(closing(slot))}" for slot in form)


def _named(rule: str, rules: dict[str, str]) -> str:
    """Written in place, llama.cpp multiplies the bounds of nested repeats, and refuses."""
    return rules.setdefault(rule, f"rule-{len(rules) + 1}")


def _content(slot: Slot, rules: dict[str, str]) -> str:
    if slot.kind == "label":
        return _label(slot)
    if slot.parts and slot.kind == "list":
        return f"{_named(_fields(slot.parts, rules), rules)}{{1,{slot.bound.items}}}"
    if slot.parts:
        return _fields(slot.parts, rules)
    # xgrammar counts a bare character class a thousand times faster than a rule with alternatives.
    most = _most(slot)
    run = _named((r"[^<\n]" if slot.bound.one_line else "[^<]") + (f"{{0,{most - 1}}}" if most else "*"), rules)
    comparison = _named(f'"<" [ =0-9] {run}', rules)
    return f"first {run} {comparison}{f'{{0,{_MOST_COMPARISONS}}}' if most else '*'}"


def _most(slot: Slot) -> int | None:
    most = _CHARACTERS_A_TOKEN * (slot.bound.tokens or 0)
    return most if 0 < most <= _MOST_REPEATS else None


def _label(slot: Slot) -> str:
    spellings = dict.fromkeys(each for option in slot.options for each in (option, option[0].upper() + option[1:]))
    return f"({' | '.join(_literal(escape(each, [slot.tag])) for each in spellings)})"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
