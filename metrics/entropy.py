"""Top-10% group entropy (FaithThinker): how unsure a model was in the least sure stretches of its replies."""

import math
from collections.abc import Sequence
from statistics import fmean

WINDOW = 4


def group_entropy(replies: Sequence[Sequence[float]]) -> float | None:
    """The mean of the highest tenth of all windows, or None without tokens.

    Each reply is its tokens' entropies. A window is the mean of 4 neighbours and never spans two replies; a shorter
    reply is one window. The tenth is rounded up.
    """
    windows = [
        fmean(reply[start : start + WINDOW])
        for reply in replies
        if len(reply)
        for start in range(max(1, len(reply) - WINDOW + 1))
    ]
    if not windows:
        return None
    return fmean(sorted(windows, reverse=True)[: math.ceil(len(windows) / 10)])
