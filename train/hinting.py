"""Showing a teacher the gold, so that a model which is biased to one verdict still writes reasons for each."""

import re
from typing import Any

from dspy.adapters.base import Prompt
from dspy.lm15 import Message

from veridic.models.prompts.adapter import CompactAdapter, SignatureType, tags_of
from veridic.models.prompts.markup import escape
from veridic.signatures.distilling import HINT

_MENTION = re.compile(r"(?:\b|\\n)hint|right result", re.IGNORECASE)


class Hinting(CompactAdapter):
    """The hint goes into the prompt and not into the stage's inputs, so no trace or demo holds it."""

    def __init__(self, gold: str) -> None:
        super().__init__()
        self._gold = gold

    def format(self, signature: SignatureType, demos: list[dict[str, Any]], inputs: dict[str, Any]) -> Prompt:
        *before, _ = super().format(signature, demos, inputs).messages
        hint = HINT.format(gold=escape(self._gold, tags_of(signature)))
        hinted = signature.with_instructions(f"{signature.instructions}\n{hint}")
        return Prompt(messages=(*before, Message.user(self.format_user_message_content(hinted, inputs))))


def mentions_hint(outputs: object) -> bool:
    return bool(_MENTION.search(str(outputs)))
