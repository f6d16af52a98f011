"""Guessing a reply's next tokens from its own prompt, which replies often quote.

Guesses are read in the step that would have read one token. The writer still picks each token itself, from the same
logits, so a right guess saves a step and a wrong one changes nothing.
"""

MOST_GUESSES = 8


def guess(tokens: list[int]) -> list[int]:
    """What followed the last time that `tokens` ended as they do now. The longer that match, the more is guessed."""
    text, guessed = "".join(map(chr, tokens)), list[int]()
    for length in range(2, MOST_GUESSES + 2):
        if (start := text.rfind(text[-length:], 0, -1)) < 0:
            break
        guessed = tokens[start + length :][: length - 1]
    return guessed
