"""What a compile's `--metric` means: the score of a row, and what is reported before and after."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from veridic.eval.entailment import EntailmentJudge
from veridic.eval.summary import Summary, summarise
from veridic.inputs import passages_of
from veridic.jobs import Job
from veridic.metrics.feedback import Accuracy, Faithfulness, Repairing
from veridic.metrics.intervals import estimate, rate
from veridic.metrics.trajectory import support
from veridic.settings import Settings
from veridic.train.compile.reader_judge import ReaderJudge
from veridic.train.distill.comparing import UNSUPPORTED
from veridic.types import Result


class Objective:
    def __init__(self, name: str, job: Job, settings: Settings) -> None:
        self._job, roles = job, (job.decision.field, job.decision.evidence, job.decision.abstentions)
        self._entailment = EntailmentJudge(device=settings.device) if name == "faithfulness" else None
        self._reader = ReaderJudge(settings) if name == "hallucination" else None
        judge = self._reader or (self._entailment and partial(support, judge=self._entailment))
        plain = Repairing if settings.repair else Accuracy
        self.metric = Faithfulness(*roles, support=judge) if judge else plain(*roles)

    def summary(self, results: Sequence[Result], seed: int) -> Summary:
        summary = summarise(results, job=self._job.name, metric=self._job.metric, judge=self._entailment, seed=seed)
        if self._reader and (shares := rate([self._unsupported(self._reader, result) for result in results])):
            summary.metrics[UNSUPPORTED] = estimate(shares, np.arange(len(results)), seed)
        return summary

    def _unsupported(self, reader: ReaderJudge, result: Result) -> float | None:
        trace = [step.model_dump().get("statements") or [] for step in result.steps]
        passages = [passage.text for passage in passages_of(result.fields[self._job.decision.evidence])]
        found = list(reader(trace, passages).values())
        return 1 - found.count("entailment") / len(found) if found else None
