"""From a sentence's scores to its claim and its findings. One score decides both, so they never disagree."""

import re
from collections.abc import Callable, Iterator, Sequence

from veridic.programs.verify.checks import Check
from veridic.reader.readings import Word
from veridic.types import Claim, Evidence, Fault, Finding

# A finding takes in the words whose log-odds reach the floor and are within reach of the sentence's worst, and bridges
# a gap of so many words. Chosen on the dev rows of `ragtruth`, whose faults are wide, and `markdown`.
_FLOOR, _REACH, _GAP = -2.0, 3.5, 1
_MOST_QUOTES = 3
_CORE = re.compile(r"(?:[-+$€£¥]+(?=\d))?[^\W_](?:.*[^\W_])?%?", re.DOTALL)  # Without the marks around it.


def reported(check: Check, answer: str, chance: Callable[[float], float], bar: float) -> tuple[Claim, list[Finding]]:
    """`chance` is that of the sentence being correct, if a word with those log-odds of a fault were its worst."""
    findings, score = [], min(chance(word.fault) for word in check.words)
    kinds: list[Fault] = []
    for run in _runs(check.words, lambda word: chance(word.fault) < bar):
        worst, start, end = min(run, key=lambda word: chance(word.fault)), run[0].start, run[-1].end
        if core := _CORE.search(answer, start, end):
            start, end = core.span()
        kind: Fault = "contradicted" if worst.contradiction > 0 and check.evidence else "unsupported"
        kinds.append(kind)
        found = {"kind": kind, "score": 1 - chance(worst.fault), "evidence": quotes_of(check, kind)}
        findings.append(Finding.model_validate({"start": start, "end": end, "text": answer[start:end], **found}))
    reason, sentence = min(kinds, default=None), check.sentence
    claim = Claim(
        start=sentence.start,
        end=sentence.end,
        statement=sentence.text,
        score=score,
        verdict="incorrect" if findings else "correct",
        reason=reason,
        evidence=quotes_of(check, reason),
    )
    return claim, findings


def _runs(words: Sequence[Word], fails: Callable[[Word], bool]) -> Iterator[Sequence[Word]]:
    if not (failing := [word.fault for word in words if fails(word)]):
        return
    floor = min(max(failing), max(max(failing) - _REACH, _FLOOR))
    runs: list[list[int]] = []
    for place in (place for place, word in enumerate(words) if word.fault >= floor):
        if runs and place - runs[-1][-1] <= _GAP + 1:
            runs[-1].append(place)
        else:
            runs.append([place])
    yield from (run for places in runs if any(map(fails, run := words[places[0] : places[-1] + 1])))


def quotes_of(check: Check, fault: Fault | None) -> list[Evidence]:
    """For a fault, the nearest line. Otherwise the best one, and others that seem to bear on the claim."""
    best, others = check.ranked[:1], [line for line in check.ranked[1:_MOST_QUOTES] if check.evidence[line] > 0]
    if fault or not check.is_quoted:
        return [line.as_evidence("refutes" if fault == "contradicted" else "nearest") for line in best]
    return [line.as_evidence("supports") for line in best + others]
