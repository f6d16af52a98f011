import torch
from hypothesis import given
from hypothesis import strategies as st

from veridic.models.embedded.kv_cache import GROWTH, KVCache, Sequence, compact


@given(st.lists(st.lists(st.integers(0, 599), min_size=1, max_size=80, unique=True), min_size=1, max_size=6))
def test_compacting_frees_what_nobody_uses_and_keeps_each_sequences_own_keys(slot_lists):
    keys = torch.arange(600.0).view(1, -1, 1)
    cache = KVCache({0: (keys, -keys)}, 600)
    sequences = [Sequence(80, slots, slots, cache) for slots in slot_lists]
    compact(sequences)
    (cache,) = {sequence.cache for sequence in sequences}
    assert cache.size <= len(set().union(*slot_lists)) + GROWTH
    for sequence in sequences:
        kept, values = (each[0, sequence.slots, 0] for each in cache.layers[0])
        assert kept.tolist() == (-values).tolist() == sequence.tokens
