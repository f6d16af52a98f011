"""Keeps users' text from being read as markup: our tags, DSPy's markers, or a chat template's special tokens."""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

_DSPY_MARKER = "<<CUSTOM-TYPE-"
# The special tokens of the common chat templates. A server would turn these into real turn boundaries.
_SPECIAL = (
    r"<[|｜][^\s<>]{1,60}>|<\w{1,30}\|>|</?s>|</?(?:start|end)_of_\w+>|<(?:bos|eos|pad|unk)>|<</?SYS>>"
    r"|</?(?:think|tool_call|tool_response)>|\[/?(?:INST|SYSTEM_PROMPT|THINK|TOOL_\w+|AVAILABLE_TOOLS)\]"
)
_ENTITIES = {"<": "&lt;", "[": "&#91;"}


def without_markers(text: str) -> str:
    """DSPy's own adapters expand a custom-type marker in a string, and the expansion can read a local file."""
    return text.replace(_DSPY_MARKER, "<< CUSTOM-TYPE-")


def defused(value: Any) -> Any:
    """`value` with no marker in any of its strings, however they are nested."""
    if isinstance(value, str):
        return without_markers(value)
    if isinstance(value, list):
        return [defused(item) for item in value]
    if isinstance(value, dict):
        return {defused(key): defused(item) for key, item in value.items()}
    if isinstance(value, BaseModel):
        return value.model_copy(update=defused(dict(value)))
    return value


@lru_cache(1024)
def tag_pattern(tag: str) -> str:
    """A tag's name as models spell it: with hyphens, underscores or spaces."""
    return "[-_ ]".join(map(re.escape, tag.split("-")))


def _markup(tags: Iterable[str]) -> str:
    return rf"(?i:<\s*/?\s*(?:{'|'.join(map(tag_pattern, sorted(tags)))})\s*>)|{_SPECIAL}"


def escapes(tags: Collection[str]) -> list[tuple[str, str]]:
    """The substitutions that `escape` makes, in order."""
    entities = [(f"(?={_markup(tags)}){re.escape(character)}", entity) for character, entity in _ENTITIES.items()]
    return [(_DSPY_MARKER, without_markers(_DSPY_MARKER)), *entities]


def escape(text: str, tags: Collection[str]) -> str:
    """`text` with the first character of each special token, and of each of `tags`, written as an HTML entity."""
    for pattern, replacement in escapes(tags) if any(character in text for character in _ENTITIES) else ():
        text = re.sub(pattern, replacement, text)
    return text


def unescape(text: str, tags: Iterable[str]) -> str:
    """Undo `escape` in text that a model copied. Other entities stay as they are."""
    markup = re.compile(_markup(tags))
    for character, entity in _ENTITIES.items():
        first, *rest = text.split(entity)
        text = first + "".join((character if markup.match(character + piece) else entity) + piece for piece in rest)
    return text
