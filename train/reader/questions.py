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

_ROOMS = (250, 450, 700, 1000, 1500, 3500)  # Characters of a passage.
_NOISE = (0, 0, 0, 1, 1, 2, 2, 3, 5)  # Other passages beside it.
_KINDS = {"clean": 49, "changed": 10, "silent": 9, "conflict": 20, "repeated": 12}
_WITH_CHOICES = 0.1
_LONGEST_ANSWER = 160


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
        for name in (name for row in rows[:1000] for name in NAME_OR_FIGURE.findall(row["question"])):
            self._by_shape[_shape("", name)].append(name)

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(passage for row in self._rows for passage in _needed(row))

    def asked(self, row: Row, draw: Random) -> Iterator[Example | None]:
        question, needed = row["question"], _needed(row)
        text, answers = " ".join(needed), [each for each in row["answers"] if len(each) < _LONGEST_ANSWER]
        if not row.get("multi_span"):
            answers = [each for each in answers if each in YES_OR_NO or pattern(each).search(text)][:1]
        if row["answers"] and not 0 < len(answers) < 9:
            return
        is_closed = bool(set(answers) & set(YES_OR_NO))
        if self._local and not is_closed:
            needed = [self._cut(text, question, answers, draw.choice(_ROOMS))]
        noise, found = self._noise(row, draw.choice(_NOISE), draw), list(map(Answer, answers))
        if len(answers) == 1 and self._local and not is_closed:
            needed, found = self._varied(row, needed[0], answers[0], draw)
            question = self._near_miss(row, needed[0], draw) if found and draw.random() < 0.05 else question
            found = found if question == row["question"] else []
        elif is_closed and self._local and noise and draw.random() < 0.15:
            needed, found = [], []
        if noise and draw.random() < 0.25:  # Passages may disagree on what was not asked.
            noise = [
                noise[0],
                self._altered(noise[0], f"{question} {' '.join(each.text for each in found)}", draw),
                *noise[2:],
            ]
        distinct = list(dict.fromkeys(each.text for each in found))
        verdict = "unanswerable" if not found else "conflict" if len(distinct) > len(answers) else "answered"
        choices = self._choices(row, distinct, " ".join(needed), draw) if len(answers) < 2 and not is_closed else None
        if passages := [each for each in mixed(needed + noise, draw) if each.strip()]:
            yield question_example(passages, _as_typed(question, draw), verdict, found, choices)

    def _varied(self, row: Row, home: str, answer: str, draw: Random) -> tuple[list[str], list[Answer]]:
        question, (kind,) = row["question"], draw.choices(list(_KINDS), list(_KINDS.values()))
        new, found = self._stand_in(question, answer, home, draw), [Answer(answer, home)]
        copy = home if draw.random() < 0.4 else self._cut(home, question, [answer], draw.choice(_ROOMS[:3]))
        if kind == "silent":
            telling = [pattern(word) for each in row["answers"] for word in (each, each.split()[-1])]
            rest = [line for line in sentences(" ".join(_needed(row))) if not any(n.search(line) for n in telling)]
            return [cropped(rest, [], question, draw.choice(_ROOMS))], []
        if kind == "changed" and new:
            return [home := replaced(home, answer, new)], [Answer(new, home)]
        if kind == "conflict" and new:
            return [home, copy := replaced(copy, answer, new)], [*found, Answer(new, copy)]
        if kind == "repeated":  # A near copy is no conflict by itself.
            copy = self._altered(copy, f"{question} {answer}", draw)
            return [home, copy], found + [Answer(answer, copy)] * bool(pattern(answer).search(copy))
        return [home], found

    def _altered(self, passage: str, kept: str, draw: Random) -> str:
        """With another name or figure in place of one. Neither is among the `kept` words."""
        names = [each for each in NAME_OR_FIGURE.findall(passage) if each not in kept and not words(each) & words(kept)]
        name = draw.choice(names or [""])
        new = name and self._stand_in("", name, f"{passage} {kept}", draw)
        return replaced(passage, name, new) if new else passage

    def _near_miss(self, row: Row, home: str, draw: Random) -> str:
        """The question about another name or figure than the passage's, if it has one."""
        question = str(row["question"])
        names = [each for each in NAME_OR_FIGURE.findall(question) if each in home]
        new = self._stand_in("", name := draw.choice(names), home, draw) if names else None
        return replaced(question, name, new) if new else question

    def _choices(self, row: Row, right: list[str], text: str, draw: Random) -> dict[str, bool] | None:
        if draw.random() > _WITH_CHOICES:
            return None
        wrong = [self._wrong(row, text, draw) for _ in range(draw.randint(1, 4))]
        wrong += [each for each in row["answers"][:1] if right and not pattern(each).search(text)]  # What it was.
        listed = list(dict.fromkeys(filter(None, [*right, *wrong])))
        return {each: each in right for each in draw.sample(listed, len(listed))} if len(listed) > 1 else None

    def checked(self, row: Row, draw: Random) -> Iterator[Example]:
        """The wrong answer is mostly another one from inside the context."""
        question, golds, passages = row["question"], row["answers"], _needed(row)
        if self._local and not set(golds) & set(YES_OR_NO):
            passages = [self._cut(" ".join(passages), question, golds[:1], draw.choice(_ROOMS[1:5]))]
        passages += self._noise(row, draw.choice(_NOISE[:6]), draw)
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
        banned = [word for each in row["answers"] if each not in YES_OR_NO for word in (each, *each.split()[-1:])]
        found = self._neighbours.near(row["question"], count, banned + [each[:80] for each in _needed(row)])
        return [cropped(sentences(each), [], row["question"], draw.choice(_ROOMS[:4])) for each in found]


def _as_typed(question: str, draw: Random) -> str:
    """Now and then as a search, or a search as a question. Its form must not tell its set, nor so its verdict."""
    if draw.random() > 0.15:
        return question
    return question.lower().rstrip("? ") if question.endswith("?") else f"{question[0].upper()}{question[1:]}?"


def option(row: Row, draw: Random) -> Iterator[Example]:
    """One option of a multiple choice as an answer to verify, the right one half of the time."""
    is_right = draw.random() < 0.5
    if fitting := [each for each in row["choices"] if (each in row["answers"]) == is_right and each.strip()]:
        verdicts = ["supported"] if is_right else FAULTY
        yield short_example(passages_of(row), row["question"], draw.choice(fitting), verdicts)


def multiple_choice(row: Row, draw: Random) -> Iterator[Example | None]:
    """Now and then the right options are left out."""
    listed = [each for each in row["choices"] if each.strip()]
    if len(wrong := [each for each in listed if each not in row["answers"]]) > 1 and draw.random() < 0.04:
        listed = wrong
    choices = {each.strip(): each in row["answers"] for each in draw.sample(listed, len(listed))}
    verdict = "answered" if any(choices.values()) else "unanswerable"
    yield question_example(passages_of(row), row["question"], verdict, None, choices)
