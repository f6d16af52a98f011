"""What a run came to: counts, shares and scores, gathered one result at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from veridic.batch.rows import label_of
from veridic.errors import UsageError
from veridic.eval.scoring import scoring_of
from veridic.jobs import Job
from veridic.metrics.answers import is_right
from veridic.metrics.classification import NO_VERDICT, Outcomes
from veridic.metrics.intervals import estimate
from veridic.types import Result

_MOST_WARNINGS, _KEPT_WARNINGS = 8, 1000


class Troubles:
    def __init__(self) -> None:
        self.total = 0
        self.errors: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._warnings: Counter[str] = Counter()

    def add(self, result: Result) -> None:
        self.total += 1
        has_room = len(self._warnings) < _KEPT_WARNINGS
        self._warnings.update(each for each in result.warnings if has_room or each in self._warnings)
        if result.error:
            self.errors[result.error.kind] += 1
            self._first.setdefault(result.error.kind, result.error.message)

    def troubles(self) -> Iterator[str]:
        """Each warning once, and the first error of each kind."""
        rows = " ({:,} of {:,})" if self.total > 1 else ""
        for warning, count in self._warnings.most_common(_MOST_WARNINGS):
            yield f"Warning{rows.format(count, self.total)}: {warning}"
        for kind, count in self.errors.most_common():
            yield f"Error, {kind}{rows.format(count, self.total)}: {self._first[kind]}"


class Tally(Troubles):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.verdicts, self.claims = job, Counter[str](), Counter[str]()
        self._graded: Counter[tuple[str, str | None, bool]] = Counter()
        self._last, self._unfit = Result(), ""

    def add(self, result: Result) -> None:
        super().add(result)
        self.verdicts[result.verdict or NO_VERDICT] += 1
        self.claims.update(claim["verdict"] for claim in result.claims or ())
        fields, last, self._last = result.fields, self._last, result
        if (label := label_of(fields, self.job)) in self.job.verdicts:
            self._graded[label, result.verdict, is_right(fields | {"label": label}, result.verdict, result.answer)] += 1
            if last.target != result.target and last.input == result.input:
                self._unfit = "a row has one label and several targets"
        elif label:
            self._unfit = f"the label {label[:40]!r} is not one of {', '.join(self.job.verdicts)}"

    def shares(self) -> str:
        return ", ".join(f"{n:,} {verdict} ({n / self.total:.1%})" for verdict, n in self.verdicts.most_common())

    def findings(self) -> Iterator[str]:
        if claims := self.claims.total():
            yield f"Claims supported: {self.claims['correct']:,} of {claims:,} ({self.claims['correct'] / claims:.1%})."
        if self._graded and self._unfit:
            yield f"Warning: There are no scores, since {self._unfit}."
        elif self._graded:
            outcomes = Outcomes.of(*zip(*self._graded.elements(), strict=True))
            metrics = scoring_of(self.job.name).metrics
            statistics = {name: metrics[name](outcomes) for name in (self.job.metric, "accuracy")}
            found = {name: estimate(each, np.arange(len(outcomes.gold))) for name, each in statistics.items() if each}
            said = (f"{name.replace('_', ' ')} {e.value:.2f} ({e.low:.2f}–{e.high:.2f})" for name, e in found.items())
            yield f"Against {len(outcomes.gold):,} gold labels, with 95% intervals: {', '.join(said)}."

    def beyond(self, ceilings: dict[str, float]) -> list[str]:
        return [
            f"{self.verdicts[verdict] / self.total:.1%} of the results are {verdict}, and {most:.1%} are allowed."
            for verdict, most in ceilings.items()
            if self.verdicts[verdict] / self.total > most
        ]


def ceilings_of(specs: Sequence[str], job: Job) -> dict[str, float]:
    """From `--fail-on VERDICT[:SHARE]`."""
    ceilings: dict[str, float] = {}
    for spec in specs:
        verdict, colon, share = (part.strip() for part in spec.partition(":"))
        if verdict not in (known := (*job.verdicts, *job.other_verdicts)):
            raise UsageError(f"--fail-on {spec}: {job.name} has no such verdict. Choose from: {', '.join(known)}.")
        try:
            most = float(share.removesuffix("%")) / (100 if share.endswith("%") else 1) if colon else 0.0
        except ValueError:
            most = math.nan
        if not 0 <= most <= 1:
            raise UsageError(f"--fail-on {spec}: give a share from 0 to 1, as in --fail-on {verdict}:0.05.")
        ceilings[verdict] = min(most, ceilings.get(verdict, 1.0))
    return ceilings
