from hypothesis import given
from hypothesis import strategies as st

from veridic.models.embedded.guessing import MOST_GUESSES, guess


def test_a_longer_match_guesses_more():
    source = list(range(100, 130))
    assert [len(guess([*source, 0, *source[:n]])) for n in (1, 2, 4, 15)] == [0, 1, 3, MOST_GUESSES]
    assert guess([*source, 0, *source[:4]]) == source[4:7]


@given(st.lists(st.sampled_from([0, 1, 0xD800, 262_143]), max_size=40))
def test_a_guess_once_followed_the_last_two_tokens(tokens):
    guessed = guess(tokens)
    assert bool(guessed) == any(tokens[n : n + 2] == tokens[-2:] for n in range(len(tokens) - 2))
    whole = tokens[-2:] + guessed
    assert not guessed or any(tokens[n : n + len(whole)] == whole for n in range(len(tokens)))
