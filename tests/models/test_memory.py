import torch
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.embedded.memory import GROWTH, Memory, Shelf, tidy


@given(st.lists(st.lists(st.integers(0, 599), min_size=1, max_size=80, unique=True), min_size=1, max_size=6))
def test_tidying_frees_what_nobody_uses_and_keeps_each_sequences_own_keys(sequences):
    keys = torch.arange(600.0).view(1, -1, 1)
    shelf = Shelf({0: (keys, -keys)}, 600)
    memories = [Memory(80, places, places, shelf) for places in sequences]
    tidy(memories)
    (shelf,) = {memory.shelf for memory in memories}
    assert shelf.size <= len(set().union(*sequences)) + GROWTH
    for memory in memories:
        kept, values = (each[0, memory.places, 0] for each in shelf.layers[0])
        assert kept.tolist() == (-values).tolist() == memory.tokens
