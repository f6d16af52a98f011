"""What a run came to: counts, shares and scores, gathered one result at a time."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from veridic.batch.rows import label_of
from veridic.jobs import Job
from veridic.metrics.answers import answer_scores, is_right, references
from veridic.metrics.classification import ANSWER_SCORES, NO_VERDICT, Outcomes
from veridic.metrics.intervals import estimate, rate
from veridic.review.troubles import Troubles
from veridic.types import Result


class Tally(Troubles):
    def __init__(self, job: Job) -> None:
        super().__init__()
        self.job, self.verdicts, self.claims = job, Counter[str](), Counter[str]()
        self._graded: Counter[tuple[str, str | None, bool, float, float]] = Counter()
        self._lacks_references = False
        self._last, self._unfit = Result(), ""

    def add(self, result: Result) -> None:
        super().add(result)
        self.verdicts[result.verdict or NO_VERDICT] += 1
        self.claims.update(claim.verdict for claim in result.claims or ())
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

    def shares(self) -> str:
        return ", ".join(f"{n:,} {verdict} ({n / self.total:.1%})" for verdict, n in self.verdicts.most_common())

    def findings(self) -> Iterator[str]:
        if claims := self.claims.total():
            yield f"Claims supported: {self.claims['correct']:,} of {claims:,} ({self.claims['correct'] / claims:.1%})."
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
