"""Sentences, windows and the choice of evidence."""

from hypothesis import given
from hypothesis import strategies as st

from veridic.text.spans import LONGEST_SENTENCE, covering, joined, sentences_of, windows_of
from veridic.types import Passage

PIECES = st.sampled_from(["Dr. Reyl left. ", "é😀", "\r\n\r\n", '{"a": 1}, ' * 30, "x" * 300, " ", "Why? ", "。"])
PASSAGES = st.lists(st.lists(PIECES | st.text(max_size=9), max_size=12).map("".join), max_size=3)


@given(PASSAGES)
def test_sentences_are_verbatim_and_windows_hold_them_all(texts):
    spans = sentences_of([Passage(text=text) for text in texts])
    assert all(texts[span.passage][span.start : span.end] == span.text for span in spans)
    assert all(0 < len(span.text) <= LONGEST_SENTENCE for span in spans)
    assert "".join("".join(span.text for span in spans).split()) == "".join("".join(texts).split())
    windows = windows_of(spans, 700)
    assert {span for window in windows for span in window} == set(spans)
    assert all(len(joined(window)) <= 700 for window in windows)


def test_a_fact_and_the_one_it_leads_to_are_found_among_distractors():
    filler = [f"The town fair of {year} sold wool and cheese." for year in range(1900, 1960)]
    texts = ["Salt Orchard is a novel by Imre Vasko.", *filler, "Vasko grew up in Tellbury."]
    spans = sentences_of([Passage(text=text) for text in texts])
    chosen = covering("Where is the author of Salt Orchard from?", spans, 70, hops=True)
    assert [span.text for span in chosen] == [texts[0], texts[-1]]
