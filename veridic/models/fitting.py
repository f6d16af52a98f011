"""Shrinking a form's bounds until its longest reply fits a number of tokens."""

from collections.abc import Callable
from dataclasses import replace

from veridic.errors import UsageError
from veridic.models.form import Slot, is_bare, walk

Count = Callable[[str], int]


def opening(slot: Slot) -> str:
    return f"<{slot.tag}>" + "\n" * bool(slot.parts)


def closing(slot: Slot) -> str:
    return f"</{slot.tag}>\n"


def longest(form: list[Slot], count: Count) -> int:
    """The most tokens that a reply to a fitted form can take."""
    return max(map(count, form[0].options)) if is_bare(form) else _longest(form, count)


def _longest(form: list[Slot], count: Count) -> int:
    total = 0
    for slot in form:
        total += count(opening(slot)) + count(closing(slot))
        if slot.kind == "label":
            total += max(map(count, slot.options))
        elif slot.parts:
            total += _longest(slot.parts, count) * (slot.bound.items if slot.kind == "list" else 1)
        else:
            total += slot.bound.tokens or 0
    return total


def fit(form: list[Slot], budget: int, count: Count) -> list[Slot]:
    """`form` with a bound on every field. Lists lose items before fields lose more than half their length."""
    most = max((slot.bound.items for slot in walk(form) if slot.kind == "list"), default=1)
    trials = [(items, 1 - step / 10) for items in range(most, 0, -1) for step in range(6)]
    for items, scale in [*trials, *((1, 0.45 * 0.8**step) for step in range(20))]:
        fitted = _scaled(form, items, scale, budget)
        if longest(fitted, count) <= budget:
            return fitted
    raise UsageError(
        f"--max-tokens {budget} is too small: this method's replies need {longest(fitted, count)} or more."
    )


def with_fewer_items(form: list[Slot], budget: int, count: Count) -> list[Slot]:
    """The lists of `fit`, with every field at its full length. On a server, a bound ends a field in mid-word."""
    items = max((slot.bound.items for slot in walk(fit(form, budget, count)) if slot.kind == "list"), default=1)
    return _scaled(form, items, 1.0, budget)


def _scaled(form: list[Slot], items: int, scale: float, budget: int) -> list[Slot]:
    fitted = []
    for slot in form:
        tokens = max(4, int(scale * (slot.bound.tokens or budget)))
        bound = replace(slot.bound, tokens=tokens, items=min(items, slot.bound.items))
        fitted.append(slot.model_copy(update={"bound": bound, "parts": _scaled(slot.parts, items, scale, budget)}))
    return fitted
