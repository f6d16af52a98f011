"""What a run came to: counts, shares and scores, gathered one result at a time."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from veridic.batch.rows import label_of
from veridic.jobs import Job
from veridic.metrics.answers import answer_scores, is_right, references
from veridic.metrics.classification import ANSWER_SCORES, NO_VERDICT, Outcomes
from veridic.metrics.intervals import estimate, rate
from veridic.programs.verify.grounded import NO_CLAIMS
from veridic.review.groups import MOST_LINES, Group, aligned, names_of
from veridic.review.measures import HEADLINES, verdicts_of
from veridic.review.shares import Counts
from veridic.review.troubles import Troubles
from veridic.types import Result


class Tally(Troubles):
    def __init__(self, job: Job, column: str | None = None) -> None:
        super().__init__()
        self.job, self.verdicts, self.counts = job, Counter[str](), Counts(job, column)
        self._unexplained = 0
        self._graded: Counter[tuple[str, str | None, bool, float, float]] = Counter()
        self._lacks_references = False
        self._last, self._unfit = Result(), ""

    def add(self, result: Result) -> None:
        super().add(result)
        self.verdicts[result.verdict or NO_VERDICT] += 1
        self.counts.add(result)
        self._unexplained += result.verdict == NO_CLAIMS and result.reason is None
        fields, last, self._last = result.fields, self._last, result
        if (label := label_of(fields, self.job)) in self.job.labels:
            gold, given = fields | {"label": label}, (result.verdict, result.answer)
            _, exact, f1 = answer_scores(gold, *given)
            self._graded[label, result.verdict, is_right(gold, *given), exact, f1] += 1
            self._lacks_references |= label == self.job.verdict_of_reference and not references(gold)
            if last.target != result.target and last.input == result.input:
                self._unfit = "a row has one label and several targets"
        elif label:
            self._unfit = f"the label {label[:40]!r} is not one of {', '.join(self.job.labels)}"

    def summary(self, where: str) -> Iterator[str]:
        """Shares that pool several targets would mean nothing, so each target has its own."""
        groups, said = list(self.counts.sizes), f"{self.total:,} result{'s' * (self.total != 1)}{where}"
        if (targets := sum(bool(each.target) for each in groups if each.group is None)) > 1:
            yield f"{said}, on {targets:,} targets."
        else:
            counts = (f"{n:,} {verdict} ({n / self.total:.1%})" for verdict, n in self.verdicts.most_common())
            yield f"{said}: {', '.join(counts)}."
            yield from self._measures(next((each for each in groups if each.target), groups[0]))
        if targets > 1 or any(each.group for each in groups):
            yield from self._table()
        yield from self.notes()

    def worth_saying(self) -> list[str]:
        """The shares beside the verdicts', without the kinds of fault and of repair that never occur."""
        return [
            name
            for name, measure in self.counts.measures.items()
            if name not in verdicts_of(self.job) and self.counts.is_measured(name)
            if self.counts.totals[name] or name in HEADLINES or not (measure.is_fault or name.startswith("repair"))
        ]

    def _measures(self, group: Group) -> Iterator[str]:
        found = self.counts.of(group)
        said = [(found[name], self.counts.measures[name]) for name in self.worth_saying() if name in found]
        if lines := [
            [f"  {its.title}", each.span(), f"{each.count:,} of {each.total:,} {its.among}"] for each, its in said
        ]:
            yield from ["With 95% intervals:", *aligned(lines)]

    def _table(self) -> Iterator[str]:
        verdicts = [name for name in verdicts_of(self.job) if name in self.job.verdicts or self.verdicts[name]]
        names = [*verdicts, *filter(self.counts.is_measured, HEADLINES)]
        lines = [["With 95% intervals", "results", *names]]
        groups = list(names_of(self.counts.sizes).items())
        for group, label in groups[:MOST_LINES]:
            found = self.counts.of(group)
            spans = (found[name].span(0) if name in found else "-" for name in names)
            lines.append([label, f"{self.counts.sizes[group]:,}", *spans])
        yield from aligned(lines)
        if groups[MOST_LINES:]:
            yield f"{len(groups) - MOST_LINES:,} more lines are in `veridic report`, and in an xlsx result's summary."

    def notes(self) -> Iterator[str]:
        if self._unexplained:
            yield f"Replies without claims that count as neither a right nor a needless refusal: {self._unexplained:,}."
        if self._graded and self._unfit:
            yield f"Warning: There are no scores, since {self._unfit}."
        elif self._graded:
            gold, verdicts, right, *closeness = zip(*self._graded.elements(), strict=True)
            outcomes, metrics = Outcomes.of(gold, verdicts, right), self.job.scoring.metrics
            names = ["verdict_accuracy"] if self._lacks_references else [self.job.metric, "accuracy"]
            statistics = {name: metrics[name](outcomes) for name in names}
            statistics |= dict(zip(ANSWER_SCORES[1:], map(rate, closeness), strict=True))
            found = {name: estimate(each, np.arange(len(outcomes.gold))) for name, each in statistics.items() if each}
            said = (f"{name.replace('_', ' ')} {e.value:.2f} ({e.low:.2f}–{e.high:.2f})" for name, e in found.items())
            yield f"Against {len(outcomes.gold):,} gold labels, with 95% intervals: {', '.join(said)}."
