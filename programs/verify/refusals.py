"""Whether a refusal was needless: the question is put to all of the context, a window at a time."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from veridic.programs.answer.candidates import stating
from veridic.programs.calls import fan_out
from veridic.programs.verify.checks import Judge
from veridic.signatures.answer import UNANSWERABLE
from veridic.text.spans import LONGEST_SENTENCE, Span, covering, windows_of

ANSWERABLE = "answerable"


def refused(judge: Judge, question: str, lines: Sequence[Span]) -> dict[str, Any]:
    """The fields that a result without claims gains from its question."""
    windows = _windows(judge, lines)
    answers = zip(fan_out(judge.likely_answer, windows), windows, strict=True)
    if not (found := [(answer, window) for answer, window in answers if answer]):
        return {"reason": UNANSWERABLE}
    (answer, _), window = max(found, key=lambda each: each[0][1])
    quote = stating(answer, question, window)
    line = quote or covering(f"{question} {answer}", window, LONGEST_SENTENCE)[0]  # A yes or a no stands in no line.
    evidence = [line.as_evidence("supports" if quote else "nearest")]
    return {"reason": ANSWERABLE, "supported_answer": answer, "evidence": evidence}


def _windows(judge: Judge, lines: Sequence[Span]) -> list[list[Span]]:
    """Passages share a window while they fit, and only one that is too long is cut."""
    windows: list[list[Span]] = []
    room = 0
    for _, passage in groupby(lines, attrgetter("passage")):
        for piece in windows_of(list(passage), judge.asked, judge.size):
            if (size := sum(judge.size(line.text) for line in piece)) > room or not windows:
                windows.append([])
                room = judge.asked
            windows[-1] += [line for line in piece if line not in windows[-1][-1:]]
            room -= size
    return windows
