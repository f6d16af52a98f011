import textwrap
from itertools import cycle

from hypothesis import given, settings
from hypothesis import strategies as st

from veridic.retrieval.embedder import WINDOW, count_tokens
from veridic.retrieval.passages import FRAGMENT_TOKENS, TOKENS, split
from veridic.types import Passage

PROSE = " ".join(f"In year {year} the council of the town repaired one more bridge." for year in range(40))


def texts(text):
    return [passage.text for passage in split([Passage(text=text)])]


@settings(max_examples=30)
@given(
    st.lists(st.sampled_from([" ", "\n", "\r\n", "\n\n", ". ", "# ", "é😀", "東京", "[SEP]"]), min_size=1, max_size=9)
)
def test_passages_are_verbatim_fit_the_window_and_lose_only_white_space(marks):
    text = "".join(f"w{number}{mark}" for number, mark in zip(range(150), cycle(marks)))
    pieces = texts(text)
    assert all(piece in text and count_tokens(piece) <= TOKENS + FRAGMENT_TOKENS <= WINDOW for piece in pieces)
    assert "".join("".join(pieces).split()) == "".join(text.split())


def test_wrapped_prose_is_cut_between_sentences_and_all_of_it_is_kept():
    pieces = texts(textwrap.fill(PROSE, 70))
    assert len(pieces) > 3
    assert all(piece.endswith("bridge.") for piece in pieces)
    assert " ".join(pieces).split() == PROSE.split()


def test_a_heading_stays_with_its_section():
    assert texts(f"# Bridges\n\n{PROSE}")[0].startswith("# Bridges\n\nIn year 0")


def test_one_endless_word_does_not_become_one_endless_passage():
    blob = "".join(f"{number:04x}" for number in range(2000))
    pieces = texts(blob)
    assert "".join(pieces) == blob
    assert max(map(len, pieces)) < 1200


def test_passages_keep_their_source_and_are_not_repeated_within_it():
    first, second = Passage(text="Same.", source="a"), Passage(text="Same.", source="b")
    assert split([first, first, second]) == [first, second]
