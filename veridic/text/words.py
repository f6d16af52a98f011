"""Text as it is compared: case, punctuation and articles set aside."""

import re
import unicodedata

from Stemmer import Stemmer

_ARTICLES = frozenset({"a", "an", "the"})
# A number keeps its inner marks and its sign, so that 3.5 is neither 35 nor 3, and -4 is not 4.
_WORD = re.compile(r"(?:(?<![\w-])-)?\d+(?:[.,]\d+)+|(?<![\w-])-\d+|[^\W_]+")
_THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})+(?:\.\d+)?")


def words(text: str) -> list[str]:
    """The lower-case words of `text`. Articles go, unless they are all there is: the answer "A" stays an answer."""
    found = _WORD.findall(unicodedata.normalize("NFKC", text).casefold())
    found = [word.replace(",", "") if _THOUSANDS.fullmatch(word) else word for word in found]
    return [word for word in found if word not in _ARTICLES] or found


def normalise(text: str) -> str:
    """A key under which two spellings of one answer are equal. Text without a word, such as "%", is its own key."""
    return " ".join(words(text)) or text.strip()


def occurs(phrase: str, text: str) -> bool:
    """Whether `phrase` stands in `text` as whole words: "not" is not in "Nottingham"."""
    key = normalise(phrase)
    return bool(key) and f" {key} " in f" {normalise(text)} "


FUNCTION_WORDS = frozenset(
    words(
        "and are as at be been but by did do does for from had has have he her his how if in into is it its of on or "
        "s she that their then there these they this to was were what when where which who whom whose why will with"
    )
)


def stems(text: str) -> set[str]:
    """The Snowball stems of the content words, so that "designed" matches "designer"."""
    stemmer = Stemmer("english", 0)  # Threads cannot share one, and without a cache it is cheap to make.
    return set(stemmer.stemWords([word for word in words(text) if word not in FUNCTION_WORDS]))
