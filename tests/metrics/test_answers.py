import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.metrics.answers import exact_match, is_gold_option, string_match, token_f1
from veridic.metrics.overlap import bulk_words
from veridic.text.words import occurs, words

TEXT = st.lists(st.sampled_from([*"aA-.,%_ \n\u00a0ßé´\u0301", "the", "1", "000", " a ", "x"])).map("".join) | st.text()


@pytest.mark.parametrize(
    ("answer", "gold", "matched", "exact", "f1"),
    [
        ("The Eiffel Tower.", ["eiffel tower"], True, True, 1),
        ("It was in Paris, France", ["Lyon", "Paris"], True, False, 1 / 3),
        ("Nottingham", ["not"], False, False, 0),
        ("Obama", ["Barack Obama"], False, False, 2 / 3),
        ("3.5", ["35", "3"], False, False, 0),
        ("new new york", ["new york"], True, False, 0.8),
        ("", ["Paris", ""], False, False, 0),
    ],
)
def test_worked_cases(answer, gold, matched, exact, f1):
    assert string_match(answer, gold) is matched
    assert exact_match(answer, gold) is exact
    assert token_f1(answer, gold) == pytest.approx(f1)


def test_only_the_gold_option_is_right():
    choices = ["water", "salt water", "Tt", "TT"]
    assert is_gold_option("water", [" water "], choices)
    assert is_gold_option("Water.", ["water"], choices)
    assert not is_gold_option("salt water", ["water"], choices)
    assert not is_gold_option("water or Tt", ["water"], choices)
    assert not is_gold_option("TT", ["Tt"], choices)


@given(TEXT, TEXT)
def test_bulk_reading_agrees_with_plain_reading(text, phrase):
    assert bulk_words(text) == words(text)
    assert string_match(text, [phrase]) == occurs(phrase, text)
