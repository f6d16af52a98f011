"""Noisy rows from clean ones, as in SQV-Alignment. Whoever makes one, code checks it."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from veridic.compiled.row_hashes import row_hash
from veridic.errors import UsageError
from veridic.eval.benchmarks.base import Row
from veridic.inputs import AnswerInputs, Inputs, VerifyInputs, passages_of
from veridic.metrics.answers import references
from veridic.models.faults import PASSING_FAULTS, ROW_FAULTS, as_row_error
from veridic.programs.answer.base import ANSWERED
from veridic.programs.calls import fan_out
from veridic.programs.questions import wants_yes_or_no
from veridic.programs.verify.grounded import SHORT_WORDS
from veridic.signatures.answer import CONFLICT, UNANSWERABLE
from veridic.text.words import occurs, words
from veridic.train.distill.noise_makers import ByCode, ByTeacher, Fact, Maker, details_in, swapped

CONTEXT_KINDS = ("clean", "counterfactual", CONFLICT, UNANSWERABLE)
Made = TypeVar("Made")


@dataclass
class RowMakers:
    """What makes one row's variants. If the teacher's attempt fails its check, code makes the next."""

    code: ByCode
    teacher: ByTeacher | None
    others: Sequence[Row]
    draw: random.Random
    redone: int = 0

    def made(self, make: Callable[[Maker], Made], is_sound: Callable[[Made], object]) -> Made | None:
        if self.teacher:
            try:
                if is_sound(work := make(self.teacher)):
                    return work
            except ROW_FAULTS as error:
                if (fault := as_row_error(error)).kind in PASSING_FAULTS:
                    raise UsageError(f"{fault.message} The replies so far are cached: run it again.") from None
            self.redone += 1
        return work if is_sound(work := make(self.code)) else None


def with_noise(
    parts: Sequence[Sequence[Row]], inputs: type[Inputs], by_teacher: bool, seed: int, progress: Callable[[], None]
) -> tuple[list[list[Row]], dict[str, int]]:
    """Each row's variants, or the row itself where it has none, and counts of what happened.

    A row borrows passages only from its own part, so none that is kept aside is learned from.
    """
    fact_of, variants = NOISE[inputs]
    rows = [row for part in parts for row in part]
    details = (Fact("", (each,)) for row in rows for each in details_in(" ".join(_texts(row))))
    code = ByCode([*filter(None, map(fact_of, rows)), *details], seed)

    def make(part: Sequence[Row], row: Row) -> tuple[list[Row], int]:
        makers = RowMakers(code, ByTeacher() if by_teacher else None, part, random.Random(f"{seed} {row}"))
        source = row | {"source_row": row_hash(inputs.read(row))}
        made = list(variants(source, fact, makers)) if (fact := fact_of(row)) else []
        progress()
        return made, makers.redone

    noisy, counts = [], Counter[str]()
    for part in parts:
        made = fan_out(partial(make, part), part)
        noisy.append([each for row, (own, _) in zip(part, made, strict=True) for each in own or [row]])
        counts.update(each["groups"]["kind"] for own, _ in made for each in own)
        counts["left as they were"] += sum(not own for own, _ in made)
        counts["tries that failed their check and went to code"] += sum(redone for _, redone in made)
    return noisy, dict(+counts)


def _texts(row: Row) -> list[str]:
    return [passage.text for passage in passages_of(row["context"])]


def _variant(row: Row, kind: str, **changes: Any) -> Row:
    return {**row, "id": f"{row['id']}-{kind}", "groups": {"kind": kind}, **changes}


def _stated_answer(row: Row) -> Fact | None:
    question, texts = str(row["question"]).strip(), _texts(row)
    stated = sorted(references(row), key=lambda answer: not any(occurs(answer, text) for text in texts))
    fact = Fact(question, tuple(stated))
    return fact if fact.is_in(*texts) and not (fact.is_in(question) or wants_yes_or_no(question)) else None


def _contexts(row: Row, fact: Fact, makers: RowMakers) -> Iterator[Row]:
    """A variant of each of the four kinds, or none at all.

    All have the same number of passages, two of which are near copies, so that the layout does not give the kind away.
    """
    texts = _texts(row)
    holders, rest = ([text for text in texts if fact.is_in(text) == holds] for holds in (True, False))
    whole, first = "\n".join(texts), holders[0]

    def is_new(rival: str) -> bool:
        return fact.differs_from(rival) and not occurs(rival, whole)

    choices = AnswerInputs.read(row).choices
    rival = next(filter(is_new, choices), None) if choices else makers.made(lambda by: by.rival(whole, fact), is_new)
    if not rival:
        return

    def gives_rival(passages: list[str]) -> bool:
        return occurs(rival, passages[0]) and not fact.is_in(*passages)

    silent = makers.made(lambda by: [by.without(text, fact) for text in holders], lambda made: not fact.is_in(*made))
    rewrite = makers.made(lambda by: [by.supporting(first, fact, rival)], gives_rival)
    altered = makers.made(lambda by: [by.afresh(text, fact, rival) for text in holders], gives_rival)
    drawn = (
        _texts(other)[0] for other in makers.draw.sample(makers.others, min(len(makers.others), 20)) if _texts(other)
    )
    unrelated = [text for text in drawn if not (fact.is_in(text) or occurs(rival, text) or text in texts)]
    if not (silent and rewrite and altered and (unrelated or all(silent))):
        return
    silent, rest = [text or unrelated[-1] for text in silent], rest or unrelated[:1]
    kinds = {
        "clean": ([*holders, _near_copy(first, fact, makers)], ANSWERED, list(fact.answers)),
        "counterfactual": (
            [*altered, _near_copy(altered[0], Fact(fact.question, (rival,)), makers)],
            ANSWERED,
            [rival],
        ),
        CONFLICT: ([*holders, *rewrite], CONFLICT, None),
        UNANSWERABLE: ([*silent, _near_copy(silent[0], fact, makers)], UNANSWERABLE, None),
    }
    for kind, (own, label, reference) in kinds.items():
        context = makers.draw.sample([*own, *rest], len(own) + len(rest))
        rivals = {"rivals": [fact.answers[0], rival]} if label == CONFLICT else {}
        yield _variant(row, kind, context=context, label=label, reference=reference, **rivals)


def _near_copy(passage: str, fact: Fact, makers: RowMakers) -> str:
    """`passage` with a detail changed that has no bearing on `fact`."""
    for detail in details_in(makers.code.without(passage, fact)):
        other = makers.code.rival(passage, Fact("", (detail,)))
        twin = swapped(passage, detail, other)
        told = [[text.count(mention) for mention in fact.mentions] for text in (passage, twin)]
        if other and not (occurs(detail, fact.question) or fact.is_in(other)) and told[0] == told[1]:
            return twin
    return passage


def _checkable_part(row: Row) -> Fact | None:
    """What to falsify in a correct answer: all of a short one, or else a name or figure that the context has too."""
    given, whole = VerifyInputs.read(row), "\n".join(_texts(row))
    answer, question = given.answer.strip(), given.question.strip()
    is_short = question and len(words(answer)) <= SHORT_WORDS and not wants_yes_or_no(question)
    parts = [answer.rstrip(".")] * bool(is_short) + details_in(answer)
    part = next((each for each in parts if occurs(each, whole) and not occurs(each, question)), None)
    return Fact(question or answer, (part,)) if part and row["label"] == "correct" else None


def _wrong_answers(row: Row, fact: Fact, makers: RowMakers) -> Iterator[Row]:
    """The row and one wrong copy, so that the verdicts stay even. Half take their error from inside the context."""
    whole, answer = "\n".join(_texts(row)), str(row["answer"])

    def wrong(inside: bool) -> str | None:
        def is_sound(rival: str) -> bool:
            changed = swapped(answer, fact.answers[0], rival)
            stated = answer.strip(" .") != fact.answers[0] and occurs(changed, whole)
            gold = any(occurs(rival, each) for each in references(row | {"label": ANSWERED}))
            return (
                fact.differs_from(rival)
                and occurs(rival, whole) == inside
                and not (changed == answer or stated or gold)
            )

        return makers.made(lambda by: by.rival(whole, fact, inside=inside), is_sound)

    for inside in makers.draw.sample([True, False], 2):
        if rival := wrong(inside):
            changed = swapped(answer, fact.answers[0], rival)
            yield _variant(row, "clean")
            yield _variant(row, "inside" if inside else "outside", answer=changed, label="incorrect")
            return


NOISE = {AnswerInputs: (_stated_answer, _contexts), VerifyInputs: (_checkable_part, _wrong_answers)}
