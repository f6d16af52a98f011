"""Whether each claim stands in the passages that it cites. The claim is read again, beside those alone."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Any

from veridic.programs.calls import fan_out
from veridic.programs.verify.checks import Check
from veridic.programs.verify.reporting import quotes_of
from veridic.text.citations import Mark, Marked, Run
from veridic.text.references import Reference
from veridic.text.spans import Span
from veridic.types import Citation, Claim, Finding

_CLAUSE_WORDS = 3  # Marks with fewer between them cite together.

Support = Callable[[Span, Sequence[Span]], float]  # The chance that the lines support those words of the answer.


@dataclass(frozen=True)
class Clause:
    """Words of a claim, and the marks that cite them."""

    claim: int
    check: Check
    words: Span
    marks: Sequence[Mark]


@dataclass(frozen=True)
class Citing:
    marked: Marked
    lines: Sequence[Span]
    support: Support
    bar: float

    def applied(self, found: Mapping[str, Any], checks: Sequence[Check]) -> dict[str, Any]:
        """What was found in the plain text, at its places in the answer, and with its citations."""
        marked, runs = self.marked, _runs_by_sentence(self.marked.runs, checks)
        by_start = {check.sentence.start: check for check in checks}
        read = [by_start[claim.start] for claim in found["claims"]]
        claims = [self._placed(claim, "statement", runs[claim.start]) for claim in found["claims"]]
        findings = [self._placed(finding, "text") for finding in found["findings"]]
        result = {**found, "claims": claims, "findings": findings}
        if not (claims and self.lines):
            return result
        if isinstance(passages := marked.resolved(), str):
            return result | {"warnings": [f"The citations were not checked: {passages}."]}
        clauses = [
            clause
            for number, check in enumerate(read)
            for clause in _clauses(number, check, runs[check.sentence.start], _goes_on(check.sentence, marked.plain))
        ]
        judged = fan_out(lambda clause: self._judged(clause, claims[clause.claim], passages), clauses)
        citations = [citation for own in judged for citation, _ in own]
        findings += [finding for own in judged for _, finding in own if finding]
        findings += self._falsely_listed(passages)
        findings.sort(key=lambda finding: finding.start)
        return result | {"citations": citations if marked.runs else None}

    def _placed(self, found: Any, field: str, runs: Sequence[Run] = ()) -> Any:
        """A claim takes in its marks, also those after its full stop."""
        start, end = self.marked.place(found.start, found.end)
        start, end = min([start, *(run.start for run in runs)]), max([end, *(run.end for run in runs)])
        return found.model_copy(update={"start": start, "end": end, field: self.marked.answer[start:end]})

    def _judged(
        self, clause: Clause, claim: Claim, passages: Mapping[Reference, list[int]]
    ) -> list[tuple[Citation, Finding | None]]:
        """A claim that fails has its finding already, and no passage supports it."""
        check, holds = clause.check, claim.verdict == "correct"
        own = [frozenset(place for each in mark.references for place in passages[each]) for mark in clause.marks]
        cited = frozenset[int]().union(*own)
        bearing = {line.passage for line, score in check.evidence.items() if score > 0}

        @cache
        def chance(among: frozenset[int]) -> float:
            lines = [line for line in self.lines if line.passage in among]
            return 1.0 if len(lines) == len(self.lines) else self.support(clause.words, lines) if lines else 0.0

        def helps(among: frozenset[int]) -> bool:
            """The claim rests on it, or needs it beside the others, or stands in it too."""
            is_known = among == cited or bool(among & bearing)
            return is_known or chance(among) >= self.bar or chance(cited - among) < self.bar

        is_shown = bool(bearing) and bearing <= cited and clause.words.text == check.sentence.text  # Not of its parts.
        is_miscited = holds and not is_shown and chance(cited) < self.bar
        elsewhere = {
            line: score for line, score in check.evidence.items() if not is_miscited or line.passage not in cited
        }
        quotes = quotes_of(replace(check, evidence=elsewhere), None) if holds else []
        judged = []
        for mark, among in zip(clause.marks, own, strict=True):
            is_false = not all(passages[each] for each in mark.references)
            supports = holds and not (is_false or is_miscited) and helps(among)
            citation = Citation(**_place(mark), claim=clause.claim, passages=sorted(among), supports=supports)
            score = 1.0 if is_false else 1 - chance(cited) if is_miscited else None
            finding = None if score is None else Finding(**_place(mark), kind="miscited", score=score, evidence=quotes)
            judged.append((citation, finding))
        return judged

    def _falsely_listed(self, passages: Mapping[Reference, list[int]]) -> Iterator[Finding]:
        """An entry that a mark refers to has its finding there."""
        cited = {each for run in self.marked.runs for mark in run.marks for each in mark.references}
        for entry in self.marked.entries:
            names = [each for each in entry.mark.references if isinstance(each, str) and each not in cited]
            if entry.number not in cited and any(passages.get(name) == [] for name in names):
                yield Finding(**_place(entry.mark), kind="miscited", score=1.0, evidence=[])


def _place(mark: Mark) -> dict[str, Any]:
    return {"start": mark.start, "end": mark.end, "text": mark.text}


def _runs_by_sentence(runs: Sequence[Run], checks: Sequence[Check]) -> dict[int, list[Run]]:
    """Under each sentence's start. Marks between two sentences are the earlier one's, unless they open the later."""
    sentences = [check.sentence for check in checks]
    found: dict[int, list[Run]] = {sentence.start: [] for sentence in sentences}
    for run in runs:
        begun = [each for each in sentences if each.start < run.at + run.leads]
        found[(begun or sentences[:1])[-1].start].append(run)
    return found


def _goes_on(piece: Span, text: str) -> bool:
    """Whether a long sentence was cut here, into two claims."""
    return piece.text.rstrip("\"'”’)*_")[-1:] not in ".!?。" and bool(text[piece.end :].partition("\n")[0].strip())


def _clauses(claim: int, check: Check, runs: Sequence[Run], goes_on: bool) -> Iterator[Clause]:
    """Marks cite the words since the marks before them. A sentence's last ones cite the rest of it too."""
    sentence, start, marks = check.sentence, check.sentence.start, list[Mark]()

    def between(first: int, last: int) -> Span:
        text = sentence.text[max(first - sentence.start, 0) : last - sentence.start]
        words = text.lstrip(" ,;") or text
        return Span(0, first + len(text) - len(words), first + len(text), words)

    for run, following in pairwise([*runs, None]):
        marks += run.marks if run else []
        if run and following and not runs[0].leads:
            sides = (between(start, run.at), between(run.at, following.at))
            if all(len(side.text.split()) >= _CLAUSE_WORDS for side in sides):
                yield Clause(claim, check, sides[0], marks)
                start, marks = run.at, []
    if marks:
        is_last = not (goes_on and not runs[0].leads and runs[-1].at > start)
        yield Clause(claim, check, between(start, sentence.end if is_last else runs[-1].at), marks)
