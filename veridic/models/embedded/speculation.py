"""Speculative decoding by prompt lookup: a reply often quotes its prompt, so the prompt suggests the next tokens.

The speculative tokens go through the model in the same step as the last real one. The writer still picks each token
itself, from the same logits. So a right speculation saves a step, and a wrong one does not change the reply.
"""

MOST_SPECULATIVE = 8


def speculate(tokens: list[int]) -> list[int]:
    """Find where the end of `tokens` last occurred, and return what followed. A longer match gives more tokens."""
    text, following = "".join(map(chr, tokens)), list[int]()
    for length in range(2, MOST_SPECULATIVE + 2):
        if (start := text.rfind(text[-length:], 0, -1)) < 0:
            break
        following = tokens[start + length :][: length - 1]
    return following
