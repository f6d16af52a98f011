"""From public questions: contexts that answer, are silent or conflict, and right and wrong short answers."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from random import Random

from veridic.train.reader.claims import Row, passages_of
from veridic.train.reader.examples import FAULTY, YES_OR_NO, Answer, Example, question_example, short_example
from veridic.train.reader.passages import (
    NAME_OR_FIGURE,
    Neighbours,
    cropped,
    mention,
    mixed,
    pattern,
    replaced,
    sentences,
    words,
)

# Characters of a passage. Short examples teach more for their cost, and the longest are as long as a window.
_ROOMS = (250, 250, 450, 450, 800, 1400)
_KINDS = {"clean": 46, "changed": 4, "silent": 12, "conflict": 22, "repeated": 16}


def _shape(question: str, answer: str) -> tuple[str, str]:
    """Answers of one shape can stand in for each other."""
    asks = re.search(r"(?:what|which|how) \w+|who|when|where|why|$", question.lower())
    form = re.sub(r"[a-z]+", "a", re.sub(r"[A-Z][\w.'-]*", "A", re.sub(r"\d", "0", answer)))
    return asks[0] if asks else "", form


def _nudged(answer: str, draw: Random) -> str:
    def other(number: re.Match[str]) -> str:
        value = int(number[0])
        step = draw.choice([-1, 1]) * draw.randint(1, 9 if value < 2100 else value // 3)
        return str(value + step if value + step > 0 else value - step)

    return re.sub(r"\d+", other, answer, count=1)


def _needed(row: Row) -> list[str]:
    passages = passages_of(row)
    return [passages[number] for number in row["support"]] if row.get("support") else passages


class Questions:
    """One set's rows. `local` says that an answer needs only its own sentence, so passages may be cut short."""

    def __init__(self, rows: Sequence[Row], *, local: bool) -> None:
        self._rows, self._local = rows, local
        self._by_shape, self._by_context = (
            defaultdict[tuple[str, str], list[str]](list),
            defaultdict[str, list[str]](list),
        )
        for row in rows:
            for answer in row["answers"][:1]:
                self._by_shape[_shape(row["question"], answer)].append(answer)
                self._by_context[str(row["context"])[:200]].append(answer)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(passage for row in self._rows for passage in _needed(row))

    def asked(self, row: Row, draw: Random) -> Iterator[Example | None]:
        question, needed = row["question"], _needed(row)
        text, answers = " ".join(needed), row["answers"]
        if not row.get("multi_span"):
            answers = [each for each in answers if each in YES_OR_NO or pattern(each).search(text)][:1]
        if row["answers"] and not 0 < len(answers) < 7:
            return
        if self._local and not set(answers) & set(YES_OR_NO):
            needed = [self._cut(text, question, answers, draw.choice(_ROOMS))]
        noise = self._noise(row, draw.choice([0, 0, 0, 1, 2]), draw)
        if len(answers) == len(needed) == 1 and self._local and answers[0] not in YES_OR_NO:
            yield self._varied(row, needed[0], answers[0], noise, draw)
        else:
            verdict = "answered" if answers else "unanswerable"
            yield question_example(mixed(needed + noise[:1], draw), question, verdict, list(map(Answer, answers)))

    def _varied(self, row: Row, home: str, answer: str, noise: list[str], draw: Random) -> Example | None:
        question, (kind,) = row["question"], draw.choices(list(_KINDS), list(_KINDS.values()))
        new, found = self._stand_in(question, answer, home, draw), [Answer(answer, home)]
        copy = self._cut(home, question, [answer], draw.choice(_ROOMS[:4]))
        if kind == "silent":
            telling = [pattern(word) for each in row["answers"] for word in (each, each.split()[-1])]
            rest = [line for line in sentences(" ".join(_needed(row))) if not any(n.search(line) for n in telling)]
            passages = [cropped(rest, [], question, draw.choice(_ROOMS))] + (noise or self._noise(row, 1, draw))
            return question_example(mixed(passages, draw), question, "unanswerable") if any(passages) else None
        if kind == "changed" and new:
            found = [Answer(new, home := replaced(home, answer, new))]
        if kind == "conflict" and new:
            found.append(Answer(new, copy := replaced(copy, answer, new)))
            return question_example(mixed([home, copy, *noise[:1]], draw), question, "conflict", found)
        if kind == "repeated":  # A near copy is no conflict by itself.
            names = [each for each in NAME_OR_FIGURE.findall(copy) if not words(each) & words(f"{question} {answer}")]
            if names and (name := draw.choice(names)) not in answer:
                copy = replaced(copy, name, self._stand_in("", name, copy, draw) or name)
            noise = [copy, *noise[:1]]
        return question_example(mixed([home, *noise], draw), question, "answered", found)

    def checked(self, row: Row, draw: Random) -> Iterator[Example]:
        """The wrong answer is mostly another one from inside the context."""
        question, golds, passages = row["question"], row["answers"], _needed(row)
        if self._local and not set(golds) & set(YES_OR_NO):
            passages = [self._cut(" ".join(passages), question, golds[:1], draw.choice(_ROOMS[2:5]))]
        if golds and draw.random() < 0.5:
            reply, verdict = golds[0], "supported"
        else:
            reply, verdict = self._wrong(row, " ".join(passages), draw), "contradicted" if golds else "unsupported"
        if reply:
            reply = reply[0].upper() + reply[1:] + "." * (draw.random() < 0.3) if draw.random() < 0.6 else reply
            yield short_example(mixed(passages, draw), question, reply, [verdict])

    def _wrong(self, row: Row, text: str, draw: Random) -> str | None:
        question, golds = row["question"], row["answers"]
        if golds and golds[0] in YES_OR_NO:
            return YES_OR_NO[golds[0] == "yes"]
        if golds and draw.random() < 0.2:
            return self._stand_in(question, golds[0], text, draw)
        rivals = [
            each
            for each in self._by_context[str(row["context"])[:200]] * 3 + NAME_OR_FIGURE.findall(text)
            if each in text and not pattern(each).search(question)
            if not any(words(each) & words(gold) or each in gold or gold in each for gold in golds)
        ]
        alike = [each for each in rivals if golds and _shape("", each)[1][:1] == _shape("", golds[0])[1][:1]]
        return draw.choice(alike or rivals) if rivals else None

    def _cut(self, text: str, question: str, answers: Sequence[str], room: int) -> str:
        lines = sentences(text)
        needed = [found.line for answer in answers if (found := mention(lines, answer, question))]
        return cropped(lines, needed, question, room)

    def _stand_in(self, question: str, answer: str, text: str, draw: Random) -> str | None:
        if re.search(r"\d", answer) and draw.random() < 0.7:
            new = _nudged(answer, draw)
        elif words(new := draw.choice(self._by_shape.get(_shape(question, answer)) or [answer])) & words(answer):
            return None
        return None if pattern(new).search(text) else new

    def _noise(self, row: Row, count: int, draw: Random) -> list[str]:
        if not count:
            return []
        banned = [word for each in row["answers"] for word in (each, each.split()[-1])]
        found = self._neighbours.near(row["question"], count, banned + [each[:80] for each in _needed(row)])
        return [cropped(sentences(each), [], row["question"], draw.choice(_ROOMS[:4])) for each in found]


def options(row: Row, draw: Random) -> Iterator[Example]:
    """One option of a multiple choice, the right one half of the time."""
    is_right = draw.random() < 0.5
    if fitting := [each for each in row["choices"] if (each in row["answers"]) == is_right and each.strip()]:
        verdicts = ["supported"] if is_right else FAULTY
        yield short_example(passages_of(row), row["question"], draw.choice(fitting), verdicts)
