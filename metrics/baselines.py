"""Rules that need no model. They are fixed: nothing here was fitted on any benchmark."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from veridic.errors import RowError
from veridic.inputs import AnswerInputs, StanceInputs, VerifyInputs
from veridic.metrics.answers import string_match
from veridic.metrics.classification import Outcomes
from veridic.metrics.overlap import content_words, sentences
from veridic.types import Passage

Row = Mapping[str, Any]

QUESTION_SHARE = 0.5
CLAIM_SHARE = 0.8


class Guess(NamedTuple):
    verdict: str | None
    answer: str | None = None


Rule = Callable[[Row], Guess]


def always(verdict: str) -> Rule:
    return lambda _: Guess(verdict)


def answer_in_context(row: Row) -> Guess:
    """Reply with the whole context, which string match accepts if it holds the gold answer, or an option in it."""
    inputs = AnswerInputs.read(row)
    context = _joined(inputs.context)
    if not inputs.choices:
        return Guess("answered", context)
    found = next((choice for choice in inputs.choices if string_match(context, [choice])), None)
    return Guess("answered" if found else "unanswerable", found)


def answer_by_overlap(row: Row) -> Guess:
    """The option best covered by the context; or the sentence that best covers the question, if it has half of it."""
    inputs = AnswerInputs.read(row)
    if inputs.choices:
        known = content_words(_joined(inputs.context))
        return Guess("answered", max(inputs.choices, key=lambda choice: _covered(content_words(choice), known)))
    asked = content_words(inputs.question)
    shares = {
        sentence: _covered(asked, content_words(sentence))
        for passage in inputs.context
        for sentence in sentences(passage.text)
    }
    if max(shares.values(), default=0) < QUESTION_SHARE:
        return Guess("unanswerable")
    return Guess("answered", max(shares, key=shares.__getitem__))


def verify_in_context(row: Row) -> Guess:
    inputs = VerifyInputs.read(row)
    return Guess("correct" if string_match(_joined(inputs.context), [inputs.answer]) else "incorrect")


def verify_by_overlap(row: Row) -> Guess:
    inputs = VerifyInputs.read(row)
    share = _covered(content_words(inputs.answer), content_words(_joined(inputs.context)))
    return Guess("correct" if share >= CLAIM_SHARE else "incorrect")


def stance_by_overlap(row: Row) -> Guess:
    inputs = StanceInputs.read(row)
    return Guess("favor" if content_words(inputs.target) & content_words(inputs.text) else "neutral")


def apply(rule: Rule, rows: Sequence[Row]) -> Outcomes:
    """The rule's outcomes. A row whose inputs cannot be read counts against it, as it does against a system."""
    guesses = []
    for row in rows:
        try:
            guesses.append(rule(row))
        except RowError:
            guesses.append(Guess(None))
    return Outcomes.graded(rows, guesses)


def peer_verdicts(rows: Sequence[Row]) -> dict[str, dict[int, str]]:
    """For each system whose verdicts came with the rows, those verdicts by position."""
    found: dict[str, dict[int, str]] = {}
    for position, row in enumerate(rows):
        peers = row.get("peers")
        for name, verdict in peers.items() if isinstance(peers, Mapping) else ():
            if isinstance(verdict, str):
                found.setdefault(name, {})[position] = verdict
    return found


def _joined(passages: Sequence[Passage]) -> str:
    return "\n".join(passage.text for passage in passages)


def _covered(wanted: set[str], known: set[str]) -> float:
    return len(wanted & known) / max(1, len(wanted))
