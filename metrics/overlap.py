"""Sentences and content words, for rules that compare texts without a model."""

from functools import lru_cache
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
    """The same as `words(text)`, but faster over thousands of contexts, in which most tokens recur."""
    return list(chain.from_iterable(map(_words_of_token, text.split()))) or words(text)


@lru_cache(200_000)
def _words_of_token(token: str) -> tuple[str, ...]:
    """`words` keeps an article that stands alone, so a word is added and then taken off."""
    return tuple(words(f"{token} x")[:-1])
