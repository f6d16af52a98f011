"""A context that is too long for one reading, narrowed to the lines that bear on each part of the answer.

Every window is read once, with the part that is most like it, and each sentence also looks for its words in all of the
context. So the cost follows the context plus the answer, and not their product.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import chain, product, zip_longest

from veridic.programs.calls import fan_out
from veridic.programs.verify.checks import Judge
from veridic.retrieval.ranking import Bm25
from veridic.text.spans import Span, joined, windows_of

Lines = Sequence[Span]

# In tokens: the least, and the multiple of the part's size. The last reading is the shorter.
_WINDOW, _LAST = (800, 4), (700, 3)
_ALL_PAIRS = 6  # Up to so many readings, every part is read with every window.
_MATCHES = 20
PASSAGE_MARK = 3  # Tokens.


def narrowed(judge: Judge, question: str, parts: Sequence[Lines], lines: Lines) -> list[Lines]:
    """For each part, the lines of its last reading."""
    sizes = [judge.size(question) + judge.size(joined(part)) for part in parts]
    marks = PASSAGE_MARK * len({line.passage for line in lines})
    if not lines or sum(judge.size(line.text) for line in lines) + marks + max(sizes) <= judge.whole:
        return [lines] * len(parts)

    def room(size: int, least: int, multiple: int) -> int:
        return max(least, min(multiple * size, judge.whole - size))

    def size_of(text: str) -> int:
        return judge.size(text) + PASSAGE_MARK * (marks > PASSAGE_MARK)

    pairs = _paired(windows_of(lines, room(max(sizes), *_WINDOW), size_of), parts)
    scores = defaultdict[Span, dict[Span, float]](dict)
    for check in chain.from_iterable(fan_out(lambda pair: judge.checks(*pair), pairs)):
        scores[check.sentence] |= check.evidence
    read = {sentence: sorted(own, key=own.__getitem__, reverse=True) for sentence, own in scores.items()}
    matching = matcher(question, lines)
    return [
        best_of([way for each in part for way in (read.get(each, []), matching(each))], room(size, *_LAST), size_of)
        or lines[:1]
        for part, size in zip(parts, sizes, strict=True)
    ]


def matcher(question: str, lines: Lines) -> Callable[[Span], Lines]:
    """Ranks the lines by the words that they share with a sentence, and with the question."""
    index = Bm25([line.text for line in lines])
    return lambda sentence: [lines[each] for each in index.rank(f"{question} {sentence.text}", _MATCHES)]


def best_of(rankings: Sequence[Lines], room: int, size: Callable[[str], int]) -> list[Span]:
    """The first line of each ranking, then the second, until the room is full. In the context's order."""
    kept: list[Span] = []
    for line in dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings)))):
        if (room := room - size(line.text)) < 0 and kept:
            break
        kept.append(line)
    return sorted(kept)


def _paired(windows: Sequence[Lines], parts: Sequence[Lines]) -> list[tuple[Lines, Lines]]:
    if len(parts) == 1 or len(windows) * len(parts) <= _ALL_PAIRS:
        return list(product(windows, parts))
    index = Bm25([joined(part) for part in parts])
    return [(each, parts[[*index.rank(joined(each), 1), n % len(parts)][0]]) for n, each in enumerate(windows)]
