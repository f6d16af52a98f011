import torch
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.embedded.memory import Memory, Shelf
from veridic.models.embedded.prefixes import Prefixes

SEQUENCES = st.lists(st.tuples(st.integers(1, 3), st.integers(1, 30)), min_size=1, max_size=5).map(
    lambda runs: [token for token, count in runs for _ in range(count)]
)


def keys_of(tokens):
    """As in a model, what is kept at a position depends on all the tokens up to it."""
    return (torch.tensor(tokens) * torch.arange(1.0, len(tokens) + 1)).cumsum(0).reshape(1, -1, 1)


def having_read(tokens):
    memory = Memory(len(tokens))
    memory.start(tokens, Shelf({0: (keys_of(tokens), keys_of(tokens))}, len(tokens)))
    return memory


@given(st.lists(SEQUENCES, max_size=12), st.integers(0, 300))
def test_what_is_restored_is_what_the_model_would_have_read(sequences, room):
    prefixes = Prefixes()
    for tokens in sequences:
        memory = Memory(len(tokens))
        prefixes.restore(memory, tokens)
        if known := len(memory.tokens):
            assert memory.tokens == tokens[:known]
            assert torch.equal(memory.shelf.layers[0][0][:, :known], keys_of(tokens[:known]))
        prefixes.keep(having_read(tokens))
        prefixes.shrink(room)
        assert prefixes.known(tokens) > len(tokens) - 16
        assert all(piece.parent is None or piece.parent in prefixes._pieces for piece in prefixes._pieces)


def test_the_oldest_leaves_go_first():
    prefixes, sequences = Prefixes(), [[0] * 100 + [n] * 20 for n in range(1, 6)]
    for tokens in sequences:
        prefixes.keep(having_read(tokens))
    prefixes.shrink(160)
    assert (prefixes.size, [prefixes.known(tokens) for tokens in sequences]) == (160, [120, 100, 100, 120, 120])
