"""Sentences and content words, for rules that compare texts without a model."""

from itertools import chain

import sentencex

from veridic.text.words import FUNCTION_WORDS, words


def sentences(text: str) -> list[str]:
    return [stripped for sentence in sentencex.segment("en", text) if (stripped := sentence.strip())]


def content_words(text: str) -> set[str]:
    """The distinct words of `text`. English function words go, unless they are all there is."""
    found = set(bulk_words(text))
    return found - FUNCTION_WORDS or found


def bulk_words(text: str) -> list[str]:
    """The same as `words(text)`, and much faster over thousands of contexts, in which most tokens recur."""
    return list(chain.from_iterable(map(_TOKENS.__getitem__, text.split()))) or words(text)


class _Tokens(dict[str, tuple[str, ...]]):
    """The words of each token seen lately. A plain dict: `lru_cache` spends longer on its order than on a lookup."""

    def __missing__(self, token: str) -> tuple[str, ...]:
        if len(self) >= 200_000:
            self.clear()
        # The added word keeps `words` from sparing an article that stands alone.
        found = self[token] = tuple(words(f"{token} x")[:-1])
        return found


_TOKENS = _Tokens()
