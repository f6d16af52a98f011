"""Shrinking a form's bounds until its longest reply fits a number of tokens."""

from collections.abc import Callable
from dataclasses import replace

from veridic.errors import UsageError
from veridic.models.prompts.form import Slot, is_bare, walk

Count = Callable[[str], int]

_USUAL_SHARE = 1 / 3  # Of its bound, that a field takes.
_DOWN_TO_HALF = [1 - step / 10 for step in range(6)]


def opening(slot: Slot) -> str:
    return f"<{slot.tag}>" + "\n" * bool(slot.parts)


def closing(slot: Slot) -> str:
    return f"</{slot.tag}>\n"


def longest(form: list[Slot], count: Count, items: int | None = None) -> int:
    """The most tokens that a reply to a fitted form can take, or one whose lists have at most so many `items`."""
    return max(map(count, form[0].options)) if is_bare(form) else room_for(form, count, items)


def room_for(slots: list[Slot], count: Count, items: int | None = 1) -> int:
    total = 0
    for slot in slots:
        total += count(opening(slot)) + count(closing(slot))
        if slot.kind == "label":
            total += max(map(count, slot.options))
        elif slot.parts:
            repeats = min(slot.bound.items, items or slot.bound.items) if slot.kind == "list" else 1
            total += room_for(slot.parts, count, items) * repeats
        else:
            total += slot.bound.tokens or 0
    return total


def fit(form: list[Slot], budget: int, count: Count) -> list[Slot]:
    """`form` with a bound on every field, so that it fits with one item in each list.

    Further items get the room that the earlier ones really left. Sharing it out beforehand would give a method with
    more fields shorter ones, and fewer steps, than its ablation.
    """
    for scale in [*_DOWN_TO_HALF, *(0.45 * 0.8**step for step in range(20))]:
        fitted = _scaled(form, scale, budget)
        if (needed := longest(fitted, count, items=1)) <= budget:
            return fitted
    raise UsageError(f"--max-tokens {budget} is too small: this method's replies need {needed} or more.")


def next_item(parts: list[Slot], room: int, count: Count) -> list[Slot] | None:
    """The fields of one more item, at half their length or more. None if there is no room for that."""
    trials = (_scaled(parts, scale, room) for scale in _DOWN_TO_HALF)
    return next((fitted for fitted in trials if room_for(fitted, count) <= room), None)


def with_fewer_items(form: list[Slot], budget: int, count: Count) -> list[Slot]:
    """For a server, where a bound ends a field in mid-word: full fields, and as many items as usually fit."""
    most = max((slot.bound.items for slot in walk(form) if slot.kind == "list"), default=1)
    usual = _scaled(form, _USUAL_SHARE, budget)
    fit(form, budget, count)  # It refuses a budget that no reply fits.
    items = next((items for items in range(most, 1, -1) if longest(usual, count, items) <= budget), 1)
    return _scaled(form, 1.0, budget, items)


def _scaled(form: list[Slot], scale: float, budget: int, items: int | None = None) -> list[Slot]:
    fitted = []
    for slot in form:
        tokens = max(4, int(scale * (slot.bound.tokens or budget)))
        bound = replace(slot.bound, tokens=tokens, items=min(slot.bound.items, items or slot.bound.items))
        fitted.append(slot.model_copy(update={"bound": bound, "parts": _scaled(slot.parts, scale, budget, items)}))
    return fitted
