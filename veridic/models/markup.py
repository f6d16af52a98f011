"""Keeps users' text from being read as markup: our tags, DSPy's markers, or a chat template's special tokens."""

import re
from collections.abc import Iterable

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


def tag_pattern(tag: str) -> str:
    """A tag's name as models spell it: with hyphens, underscores or spaces."""
    return "[-_ ]".join(map(re.escape, tag.split("-")))


def escape(text: str, tags: Iterable[str]) -> str:
    """`text` with the first character of each special token, and of each of `tags`, written as an HTML entity."""
    ours = "|".join(map(tag_pattern, tags))
    pattern = rf"(?=(?i:<\s*/?\s*(?:{ours})\s*>)|{_SPECIAL})[<\[]"
    return re.sub(pattern, lambda match: _ENTITIES[match[0]], without_markers(text))


def unescape(text: str, tags: Iterable[str]) -> str:
    """Undo `escape` in text that a model copied. Other entities stay as they are."""
    ours = "|".join(map(tag_pattern, tags))
    markup = re.compile(rf"(?i:<\s*/?\s*(?:{ours})\s*>)|{_SPECIAL}")
    for character, entity in _ENTITIES.items():
        first, *rest = text.split(entity)
        text = first + "".join((character if markup.match(character + piece) else entity) + piece for piece in rest)
    return text
