from hypothesis import given
from hypothesis import strategies as st

from veridic.models.embedded.speculation import MOST_SPECULATIVE, speculate


def test_a_longer_match_gives_more_tokens():
    source = list(range(100, 130))
    assert [len(speculate([*source, 0, *source[:n]])) for n in (1, 2, 4, 15)] == [0, 1, 3, MOST_SPECULATIVE]
    assert speculate([*source, 0, *source[:4]]) == source[4:7]


@given(st.lists(st.sampled_from([0, 1, 0xD800, 262_143]), max_size=40))
def test_the_speculative_tokens_once_followed_the_last_two_tokens(tokens):
    speculative = speculate(tokens)
    assert bool(speculative) == any(tokens[n : n + 2] == tokens[-2:] for n in range(len(tokens) - 2))
    whole = tokens[-2:] + speculative
    assert not speculative or any(tokens[n : n + len(whole)] == whole for n in range(len(tokens)))
