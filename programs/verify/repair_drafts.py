"""An answer under repair: its faulty sentences, and the answer with each of them mended or gone."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from veridic.text.citations import Marked
from veridic.text.markdown import Range, content_of
from veridic.text.removal import without
from veridic.types import Claim, Finding, Passage


@dataclass(frozen=True, eq=False)
class Faulty:
    """`text` is the sentence without its bullet and its last citation marks, which stay if it is mended."""

    claim: Range
    start: int
    text: str
    findings: Sequence[Finding]

    def place_of(self, finding: Finding) -> Range:
        return max(finding.start - self.start, 0), finding.end - self.start


def faulty_in(marked: Marked, claims: Sequence[Claim], findings: Sequence[Finding]) -> Iterator[Faulty]:
    """A miscited claim is supported, and so is not among them."""
    answer, faults = marked.answer, [each for each in findings if each.kind != "miscited"]
    for claim in claims:
        if own := [each for each in faults if claim.start <= each.start < claim.end]:
            start, end = content_of(answer, claim.start, claim.end)
            for run in reversed(marked.runs):
                if start < run.start < end and not answer[run.end : end].strip(" .!"):
                    end = len(answer[: run.start].rstrip())
            yield Faulty((claim.start, claim.end), start, answer[start:end], own)


def redrafted(answer: str, context: Sequence[Passage], mends: Mapping[Faulty, str | None]) -> str:
    """A sentence without a mend is removed, and so is the entry of a source that only such sentences cited."""
    text, gone = answer, []
    for faulty, new in mends.items():
        shift = len(text) - len(answer)
        if new is None:
            gone.append((faulty.claim[0] + shift, faulty.claim[1] + shift))
        else:
            text = text[: faulty.start + shift] + new + answer[faulty.start + len(faulty.text) :]
    left = Marked(without(text, gone), context)
    unused = _cited(Marked(answer, context)) - _cited(left)
    # An entry of a numbered list stays, since the others' numbers must.
    entries = [each.mark for each in left.entries if each.number in unused and not re.match(r"\d", each.mark.text)]
    return without(left.answer, [(each.start, each.end) for each in entries])


def _cited(marked: Marked) -> set[int | str]:
    return {reference for run in marked.runs for mark in run.marks for reference in mark.references}
