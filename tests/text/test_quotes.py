import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.text.quotes import locate, quotes_in
from veridic.types import Passage

WORDS = st.lists(st.text("abİßé漢z", min_size=1, max_size=5), min_size=3, max_size=12)
GAPS = st.sampled_from([" ", "  ", "\r\n", ", ", " — ", "\u00a0", " 😀 "])


@given(WORDS, GAPS, st.text(max_size=20), st.data())
def test_a_quote_is_exactly_its_place_in_the_passage(words, gap, before, data):
    start = data.draw(st.integers(0, len(words) - 3))
    passages = [Passage(text="nothing here"), Passage(text=f"{before} {gap.join(words)}.", source="s")]
    found = locate(" ".join(words[start : start + 3]), passages, "supports")
    assert (found.passage, found.source) == (1, "s")
    assert passages[1].text[found.start : found.end] == found.quote
    assert words[start + 1] in found.quote


@pytest.mark.parametrize(
    "quote", ["it cost 41", "it cost 412", "5 crowns in all", "it never cost 412.5", "it cost", ""]
)
def test_what_the_source_does_not_say_is_not_found(quote):
    assert locate(quote, [Passage(text="It cost 412.5 crowns in all.")], "supports") is None


@pytest.mark.parametrize("dots", ["…", " ... ", " […] "])
def test_a_quote_with_an_ellipsis_is_found_in_its_parts(dots):
    passages = [Passage(text="The old footbridge, which spans the gorge, was built by Ines.")]
    found = [locate(each, passages, "supports").quote for each in quotes_in(f'"The old footbridge{dots}built by Ines"')]
    assert found == ["The old footbridge", "built by Ines"]
