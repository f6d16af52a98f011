import torch
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.embedded.kv_cache import KVCache, Sequence
from veridic.models.embedded.prefixes import PrefixCache

SEQUENCES = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 30)), min_size=1, max_size=5).map(
    lambda runs: [token for token, count in runs for _ in range(count)]
)


def keys_of(tokens):
    """As in a model, what is kept at a position depends on all the tokens up to it."""
    return (torch.tensor(tokens) * torch.arange(1.0, len(tokens) + 1)).cumsum(0).reshape(1, -1, 1)


def having_read(tokens):
    sequence = Sequence(len(tokens))
    sequence.reset(tokens, KVCache({0: (keys_of(tokens), keys_of(tokens))}, len(tokens)))
    return sequence


@given(st.lists(SEQUENCES, max_size=12), st.integers(0, 300))
def test_what_is_restored_is_what_the_model_would_have_read(sequences, room):
    prefixes = PrefixCache()
    for tokens in sequences:
        sequence = Sequence(len(tokens))
        prefixes.restore(sequence, tokens)
        if known := len(sequence.tokens):
            assert sequence.tokens == tokens[:known]
            assert torch.equal(sequence.cache.layers[0][0][:, :known], keys_of(tokens[:known]))
        prefixes.keep(having_read(tokens))
        prefixes.shrink(room)
        assert prefixes.known(tokens) > len(tokens) - 16
        assert all(node.parent is None or node.parent in prefixes._nodes for node in prefixes._nodes)


def test_the_oldest_leaves_go_first():
    prefixes, sequences = PrefixCache(), [[0] * 100 + [n] * 20 for n in range(1, 6)]
    for tokens in sequences:
        prefixes.keep(having_read(tokens))
    prefixes.shrink(160)
    assert (prefixes.size, [prefixes.known(tokens) for tokens in sequences]) == (160, [120, 100, 100, 120, 120])
