"""The reader in a compile: it labels rows that have no gold, and judges what a chat model's steps assert."""

import logging
from collections.abc import Sequence
from functools import cached_property
from itertools import cycle

from veridic.api import Checker
from veridic.batch.rows import Row as FileRow
from veridic.batch.rows import items_of
from veridic.batch.runner import Runner
from veridic.eval.benchmarks.base import Row
from veridic.jobs import JOBS, Job
from veridic.metrics.trajectory import Relation, Trace
from veridic.settings import Settings
from veridic.train.distill.teachers import is_confident

log = logging.getLogger(__name__)

LEAST_CONFIDENCE = 0.7
_RELATIONS: dict[str | None, Relation] = {None: "entailment", "contradicted": "contradiction", "unsupported": "neutral"}


def own_model(settings: Settings) -> Settings:
    return Settings(**settings.model_dump(include={"cache", "device"}), method="grounded")


def labelled_by_reader(job: Job, settings: Settings, rows: Sequence[Row]) -> list[Row]:
    """Those of `rows` of whose verdict `grounded` is sure, with that as their gold."""
    results = Runner(job, own_model(settings)).in_order(items_of(map(FileRow, rows), job.inputs))
    sure = [each for each in results if each.verdict and is_confident(each, LEAST_CONFIDENCE)]
    log.warning("grounded labelled %d of %d rows. It is unsure of any others.", len(sure), len(results))
    return [each.fields | {"label": each.verdict, "reference": each.answer, "rivals": each.candidates} for each in sure]


def any_labels(job: Job, rows: Sequence[Row]) -> list[Row]:
    """Arbitrary labels, for a dry run, which needs only the number of rows."""
    parts = (part for row in rows for part in job.inputs.split(row))
    return [row | {"label": label} for row, label in zip(parts, cycle(job.verdicts))]


class ReaderJudge:
    """It reads a trace's statements as one reply, beside the whole context."""

    def __init__(self, settings: Settings) -> None:
        self._settings = own_model(settings)

    @cached_property
    def _verify(self) -> Checker:
        return Checker(Runner(JOBS["verify"], self._settings))

    def __call__(self, trace: Trace, passages: Sequence[str]) -> dict[str, Relation | None]:
        if not (said := "\n".join(statement for step in trace for statement in step if statement.strip())):
            return {}
        claims = self._verify(answer=said, context=list(passages)).claims or []
        return {claim.statement: _RELATIONS[claim.reason] for claim in claims}
