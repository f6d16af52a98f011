"""The prefix cache: keys and values of finished requests, kept for later requests that begin with the same tokens.

It is a tree, in which a node holds only the tokens that follow its parent's. So a stage's demos are held once, however
many rows follow them. The least recently used node is evicted first. Using a node also uses its ancestors, so the demos
outlast the rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from veridic.models.embedded.kv_cache import KVCache, Layers, Sequence

WORTH_SHARING = 16  # The fewest tokens that are worth a node, or a wait for another request to read them.
MOST_NODES = 64  # A row's stages reuse its nodes at once. Without a limit, a long run would hoard old rows.


def common_length(first: list[int], second: list[int]) -> int:
    size = min(len(first), len(second))
    if first[:size] == second[:size]:
        return size
    return next(n for n in range(size) if first[n] != second[n])


@dataclass(eq=False)
class _Node:
    tokens: list[int]  # The whole sequence. `layers` covers it from `start`.
    start: int
    layers: Layers
    parent: "_Node | None"

    def lineage(self) -> Iterator["_Node"]:
        node: _Node | None = self
        while node is not None:
            yield node
            node = node.parent


class PrefixCache:
    def __init__(self) -> None:
        self._nodes: dict[_Node, None] = {}  # The least recently used first, which puts children before parents.

    @property
    def size(self) -> int:
        """In tokens."""
        return sum(len(node.tokens) - node.start for node in self._nodes)

    def known(self, tokens: list[int]) -> int:
        """The length of the longest cached prefix of `tokens`. Asking counts as a use."""
        return self._find(tokens)[1]

    def restore(self, sequence: Sequence, tokens: list[int]) -> None:
        """Give `sequence` a copy of the longest cached prefix of `tokens`."""
        last, end = self._find(tokens)
        sequence.reset(tokens[:end], KVCache(size=end))
        for node in last.lineage() if last else ():
            for layer, pair in node.layers.items():
                sequence.cache.store(layer, node.start, *(each[:, : end - node.start] for each in pair))
            end = node.start

    def keep(self, sequence: Sequence) -> None:
        parent, start = self._find(sequence.tokens)
        if len(sequence.tokens) - start >= WORTH_SHARING:
            layers = sequence.cache.copied(sequence.slots[start:]).layers
            self._use(_Node(sequence.tokens[:], start, layers, parent))

    def shrink(self, size: int) -> None:
        """Evict nodes until `size` tokens are left. The node used last stays, with its ancestors."""
        nodes = list(self._nodes)
        spared = 1
        while spared < len(nodes) and nodes[-spared - 1].parent is nodes[-spared]:
            spared += 1
        excess = self.size - size
        for node in nodes[:-spared]:
            if excess <= 0 and len(self._nodes) <= MOST_NODES:
                return
            excess -= len(node.tokens) - node.start
            del self._nodes[node]

    def _find(self, tokens: list[int]) -> tuple[_Node | None, int]:
        """The node in which the longest cached prefix of `tokens` ends, and the length of that prefix."""
        matches = [(node, common_length(node.tokens, tokens)) for node in self._nodes]
        matches = [(node, length) for node, length in matches if length - node.start >= WORTH_SHARING]
        if not matches:
            return None, 0
        node, length = max(matches, key=lambda match: match[1])
        self._use(node)
        return node, length

    def _use(self, node: _Node) -> None:
        for each in node.lineage():
            self._nodes.pop(each, None)
            self._nodes[each] = None
