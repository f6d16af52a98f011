"""A question as the narrow stages of `grounded` take it."""

import re
from collections.abc import Sequence

from veridic.signatures.grounded import AS_A_FOLLOW_UP
from veridic.text.spans import sentences_of
from veridic.types import Passage

_TURN_CHARACTERS = 300
_AUXILIARY = re.compile(
    r"(?:(?:and|but|so),? )?(?:am|is|are|was|were|do|does|did|has|have|had|can|could|will|would|should|may|must)"
    r"(?:n?['’]t)? ",
    re.IGNORECASE,
)
# "Is it red or blue?" and "Can you tell me who built it?" open in the same way, and want more than a yes.
_WANTS_MORE = re.compile(
    r"\bor\b(?! not\b)|^\w+ (?:you|anyone|someone|i) (?:please )?"
    r"(?:(?:tell|know|say|ask|explain|recall|remember|find)\b(?!.*\b(?:if|whether)\b)|(?:name|list|give|describe)\b)",
    re.IGNORECASE,
)


def posed(question: str, history: Sequence[str]) -> str:
    """The question, with the two turns that say what it refers to. They never become evidence."""
    question = question.strip()
    if not (question and history):
        return question
    return AS_A_FOLLOW_UP.format(question=question, history=" ".join(turn[:_TURN_CHARACTERS] for turn in history[-2:]))


def wants_yes_or_no(question: str) -> bool:
    last = sentences_of([Passage(text=question)])[-1].text
    return bool(_AUXILIARY.match(last)) and not _WANTS_MORE.search(last)
