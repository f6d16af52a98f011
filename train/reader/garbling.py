"""Summaries that copy a text's own words, and now and then join them wrongly. Code makes and labels them."""

import re
from collections.abc import Iterator
from random import Random

from veridic.train.reader.examples import Example, Fault, quoted, reply_example
from veridic.train.reader.passages import NAME_OR_FIGURE, sentences, words

Garbled = tuple[str, Fault] | None
_JOINT = re.compile(r" (?:was|were|is|are|has|have|had|will|in|at|for|with|after|from|by|to|on) ")
_PRONOUN = re.compile(r"\b(?:he|she|it|they|we|i|there|this|that|who|which)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:not|never|no longer) ")
_LINES, _CHARACTERS = 7, 1100


def _spliced(own: str, others: list[str], draw: Random) -> Garbled:
    """The start of one sentence and the end of another, joined at a word that both have."""
    pairs = [
        (own[: first.end()], other[second.end() :])
        for other in others
        for first in _JOINT.finditer(own)
        for second in _JOINT.finditer(other)
        if first[0] == second[0] and not _PRONOUN.search(other[: second.start()])
        if len(words(own[: first.start()]) & words(other[: second.start()]) - {"the"}) == 0
    ]
    if not (pairs := [pair for pair in pairs if len(pair[0]) > 14 and 14 < len(pair[1]) < 90]):
        return None
    start, end = draw.choice(pairs)
    return start + end, Fault(len(start), len(start + end))


def _swapped(own: str, others: list[str], draw: Random) -> Garbled:
    """A name or a figure gives way to another of the story."""
    elsewhere = [found for other in others for found in NAME_OR_FIGURE.findall(other)]
    pairs = [
        (old, new)
        for old in NAME_OR_FIGURE.finditer(own)
        for new in elsewhere
        if new[0].isdigit() == old[0][0].isdigit() and new not in own and not words(new) & words(old[0])
    ]
    if not pairs:
        return None
    old, new = draw.choice(pairs)
    return own[: old.start()] + new + own[old.end() :], Fault(old.start(), old.start() + len(new), True)


def _affirmed(own: str, others: list[str], draw: Random) -> Garbled:
    if not (found := _NEGATION.search(own)):
        return None
    return own[: found.start()] + own[found.end() :], Fault(found.start(), found.start() + 3, True)


_WAYS = [_spliced] * 6 + [_swapped] * 2 + [_affirmed]


def _shortened(sentence: str, draw: Random) -> str:
    """Without its last clause or an aside, so that no summary is faulty for being no copy."""
    parts = sentence.split(", ")
    asides = [n for n, part in enumerate(parts) if n and re.match(r"(?:who|which|according|but|and|an?|\d+$)\b", part)]
    if not asides or '"' in sentence or draw.random() < 0.2:
        return sentence
    gone = draw.choice(asides)
    kept = ", ".join(parts[:gone])
    if parts[gone].startswith(("but", "and", "according")) or gone == len(parts) - 1:
        return kept + "." if len(kept) > 40 else sentence
    return f"{kept} {', '.join(parts[gone + 1 :])}"


def summary(story: str, draw: Random) -> Iterator[Example]:
    lines = sentences(story)
    lines = lines[(first := draw.choice([0, 0, _LINES * (len(lines) > 2 * _LINES)])) : first + _LINES]
    while len(" ".join(lines)) > _CHARACTERS:
        lines.pop()
    if len(usable := [line for line in lines if 50 < len(line) < 260]) < 3:
        return
    chosen, reply, faults = sorted(draw.sample(usable, draw.randint(1, 3)), key=usable.index), "", []
    for line in chosen:
        text, others = _shortened(line, draw), [each for each in lines if each != line]
        if draw.random() < 0.35 and (garbled := draw.choice(_WAYS)(text, others, draw)):
            text, fault = garbled
            faults.append(fault._replace(start=fault.start + len(reply), end=fault.end + len(reply)))
        reply += text + "\n"
    example = reply_example([story if draw.random() < 0.4 else " ".join(lines)], "", reply, faults)
    if draw.random() < 0.5 and len(example.query.text.lower()) == len(example.query.text):
        example.query.text = example.query.text.lower()
    for marks, line in zip(example.marks, chosen if len(chosen) == len(example.marks) else [], strict=False):
        marks.is_filler, marks.evidence = False, None if marks.is_faulty else quoted(example.query, [line])
    yield example
