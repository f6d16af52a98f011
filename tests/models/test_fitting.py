"""A method and its ablations get the same room, and no reply outgrows its limit."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.prompts.fitting import fit, next_item, room_for, with_fewer_items
from veridic.models.prompts.form import form_of, walk
from veridic.signatures.sqv import FORMATS


def count(text):
    return len(text) // 3


@pytest.mark.parametrize("fitting", [fit, with_fewer_items])
@pytest.mark.parametrize("without", FORMATS)
def test_every_format_of_sqv_has_four_steps_of_full_fields(without, fitting):
    form = form_of(FORMATS[without].output_fields)
    fitted = fitting(form, 1024, count)
    assert fitted[0].bound.items == 4
    assert all(
        ours.bound.tokens == own.bound.tokens
        for own, ours in zip(walk(form), walk(fitted), strict=True)
        if own.kind == "text"
    )


@given(st.integers(0, 700))
def test_a_further_step_fits_the_room_that_is_left_or_is_not_begun(room):
    parts = fit(form_of(FORMATS[None].output_fields), 1024, count)[0].parts
    step = next_item(parts, room, count)
    assert room < room_for(parts, count) if step is None else room_for(step, count) <= room
    assert step is None or all(slot.bound.tokens >= 28 for slot in walk(step) if slot.kind == "text")
