"""Two makers of false answers and of passages that give them: code, and a teacher. `noise` checks what they make."""

import random
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import dspy

from veridic.programs.answer.candidates import is_rewording
from veridic.programs.calls import ask
from veridic.signatures import distilling
from veridic.text.spans import joined, sentences_of
from veridic.text.words import FUNCTION_WORDS, occurs, stems
from veridic.types import Passage

_DETAIL = re.compile(r"(?<![\w.,-])\d+(?:[.,]\d+)*(?![\w-])|(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*(?![\w-])")
_NUMBER = re.compile(r"\d+")


@dataclass(frozen=True)
class Fact:
    """A question, and the wordings of its answer, the main one first."""

    question: str
    answers: tuple[str, ...]

    @property
    def mentions(self) -> list[str]:
        """All that gives the answer away, the longest first: its wordings, and a name's last word."""
        names = [answer.split() for answer in self.answers if " " in answer and answer.istitle()]
        last = [name[-1] for name in names if name[-1].isalpha() and not occurs(name[-1], self.question)]
        return sorted(dict.fromkeys([*self.answers, *last]), key=len, reverse=True)

    def is_in(self, *texts: str) -> bool:
        return any(occurs(mention, text) for mention in self.mentions for text in texts)

    def differs_from(self, rival: str) -> bool:
        same = (is_rewording(rival, answer, self.question) for answer in self.answers)
        return bool(stems(rival)) and not (self.is_in(rival) or occurs(rival, self.question) or any(same))


def details_in(text: str) -> list[str]:
    """The names and figures of `text`."""
    return [found for found in dict.fromkeys(_DETAIL.findall(text)) if found.lower() not in FUNCTION_WORDS]


def swapped(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<!\w)(?<!\d[.,]){re.escape(old)}(?!\w|[.,]\d)", lambda _: new, text, flags=re.IGNORECASE)


def _shape(phrase: str) -> tuple[bool, bool, int]:
    has_digits = bool(_NUMBER.search(phrase))
    return has_digits, phrase[:1].isupper(), len(phrase) if has_digits else min(len(phrase.split()), 3)


def _asks(question: str) -> str:
    found = re.search(r"\b(?:who|whom|when|where|why|how \w+)\b", question.lower())
    return found[0] if found else ""


class ByCode:
    """A figure is changed a little. A phrase is replaced by the similar answer to a similar question of another row."""

    def __init__(self, facts: Iterable[Fact], seed: int) -> None:
        self._seed = seed
        self._phrases: dict[object, list[str]] = defaultdict(list)
        for fact in facts:
            for key in (_shape(fact.answers[0]), (_shape(fact.answers[0]), _asks(fact.question))):
                self._phrases[key].append(fact.answers[0])

    def rival(self, passage: str, fact: Fact, *, inside: bool = False) -> str:
        """A false answer, from `inside` the passage or from outside it. Empty if there is none."""
        answer, draw = fact.answers[0], random.Random(f"{self._seed} {fact}")
        if inside:
            pools: Sequence[Sequence[str]] = [[each for each in details_in(passage) if _shape(each) == _shape(answer)]]
        elif numbers := _NUMBER.findall(answer):
            number = max(numbers, key=len)
            near = [int(number) + step for step in range(-9, 10) if step and int(number) + step > 0]
            pools = [[answer.replace(number, str(each).zfill(len(number) * (number[0] == "0")), 1) for each in near]]
        else:
            pools = [self._phrases[_shape(answer), _asks(fact.question)], self._phrases[_shape(answer)]]
        for pool in pools:
            for each in draw.sample(pool, min(len(pool), 20)):
                if occurs(each, passage) == inside and fact.differs_from(each):
                    return each
        return ""

    def without(self, passage: str, fact: Fact) -> str:
        return joined([each for each in sentences_of([Passage(text=passage)]) if not fact.is_in(each.text)])

    def supporting(self, passage: str, fact: Fact, rival: str) -> str:
        for mention in fact.mentions:
            passage = swapped(passage, mention, rival if mention in fact.answers else rival.split()[-1])
        return passage

    afresh = supporting


class ByTeacher:
    """Calls the LM of the context that it runs in."""

    def rival(self, passage: str, fact: Fact, *, inside: bool = False) -> str:
        return _asked(distilling.PickRival if inside else distilling.ProposeRival, fact, passage=passage)

    def without(self, passage: str, fact: Fact) -> str:
        return _asked(distilling.RemoveSupport, fact, passage=passage)

    def supporting(self, passage: str, fact: Fact, rival: str) -> str:
        return _asked(distilling.SupportRival, fact, passage=passage, new_answer=rival)

    def afresh(self, passage: str, fact: Fact, rival: str) -> str:
        return _asked(distilling.WriteAfresh, Fact(fact.question, (rival,)))


def _asked(signature: type[dspy.Signature], fact: Fact, **more: str) -> str:
    reply = ask(dspy.Predict(signature), {"question": fact.question, "answer": fact.answers[0], **more})
    (field,) = signature.output_fields
    return str(reply[field]).strip()


Maker = ByCode | ByTeacher
