import pytest
from hypothesis import given
from hypothesis import strategies as st

from veridic.text.words import normalise, occurs, stems, words

word = st.text("abcdefghijklmnopqrstuvwxyzéñ", min_size=1, max_size=8).filter(lambda w: w not in {"a", "an", "the"})
phrases = st.lists(word, min_size=1, max_size=6).map(" ".join)


@given(st.text())
def test_any_text_that_is_not_blank_has_a_key_and_occurs_in_itself(text):
    assert bool(normalise(text)) == occurs(text, text) == bool(text.strip())


@given(st.text("aAnthe É019.,-%_ \n"))
def test_a_key_is_its_own_key(text):
    assert normalise(normalise(text)) == normalise(text)


@given(phrases, st.sampled_from(["", "The ", "a "]), st.sampled_from(["", ".", "!", '"']))
def test_case_spacing_articles_and_punctuation_do_not_matter(phrase, article, mark):
    assert normalise(article + phrase.upper().replace(" ", " \n ") + mark) == phrase


@given(phrases, phrases, phrases)
def test_a_phrase_occurs_between_other_words(before, phrase, after):
    assert occurs(phrase, f"{before}, {phrase}. {after}")


@given(word, word)
def test_part_of_a_word_does_not_occur(part, rest):
    assert not occurs(part, f"{part}{rest} {rest}{part}")


@given(st.integers(-(10**12), 10**12))
def test_thousands_marks_do_not_matter(number):
    assert normalise(f"{number:,}") == str(number)


@given(st.integers(1, 999), st.integers(1, 99))
def test_a_number_keeps_its_sign_and_its_point(whole, fraction):
    assert not occurs(f"{whole}", f"-{whole}")
    assert not occurs(f"{whole}", f"{whole}.{fraction}")
    assert normalise(f"{whole}.{fraction}") != normalise(f"{whole}{fraction}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [("A", ["a"]), ("1990-1995", ["1990", "1995"]), ("COVID-19", ["covid", "19"]), ("ﬁve Straße", ["five", "strasse"])],
)
def test_words(text, expected):
    assert words(text) == expected


@pytest.mark.parametrize("pair", ["designed designer", "city cities", "runs running"])
def test_forms_of_one_word_share_a_stem(pair):
    assert len(stems(pair)) == 1


@pytest.mark.parametrize("pair", ["Austria Australia", "internet international", "100001 100002"])
def test_words_that_only_begin_alike_do_not(pair):
    assert len(stems(pair)) == 2
