"""Results as the lines of a table: the user's own columns, then ours, then a blank `label` for a person to fill."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from veridic.batch.reading.columns import OUR_LABEL, Columns, plain
from veridic.batch.rows import label_of
from veridic.jobs import JOBS, Job
from veridic.types import Result


class ResultTable:
    """Its first line is the header. `results` gives them all, each time it is called."""

    def __init__(self, job: Job, results: Callable[[], Iterable[Result]]) -> None:
        self._job, self._results = job, results
        own, ours, is_taken = dict[str, None](), dict[str, bool](), False
        for result in results():
            is_taken |= label_of(result.fields, job) not in ("", *job.labels)
            own.update(dict.fromkeys(self._own(result)))
            ours |= {name: ours.get(name, False) or value is not None for name, value in self._ours(result).items()}
        self._own_names = list(own)
        self._our_names = [name for name, is_used in ours.items() if is_used or name in ("verdict", "error")]
        golds = ["label", *["reference"] * bool(job.verdict_of_reference)]
        self._blank = [name for name in golds if name not in Columns([job.inputs]).holders(own)]
        if is_taken and plain(OUR_LABEL) not in map(plain, own):  # Their `label` holds something else.
            self._blank.insert(0, OUR_LABEL)

    def __iter__(self) -> Iterator[list[Any]]:
        fields = Columns([job.inputs for job in JOBS.values()]).holders(
            self._own_names
        )  # Their `response` is `answer`.
        taken, header = {*map(plain, self._own_names), *fields}, []
        for name in self._our_names:
            while plain(name) in taken:
                name = f"veridic_{name}"
            header.append(name)
        yield [*self._own_names, *header, *self._blank]
        for result in self._results():
            own, ours = self._own(result), self._ours(result)
            yield [*map(own.get, self._own_names), *map(ours.get, self._our_names), *[None] * len(self._blank)]

    def _own(self, result: Result) -> dict[str, Any]:
        """A row with several targets has a line for each."""
        return result.input | ({result.mapped.get("target") or "target": result.target} if result.target else {})

    def _ours(self, result: Result) -> dict[str, Any]:
        failed = (claim.statement for claim in result.claims or () if claim.verdict != "correct")
        quotes = (f"{each.quote} ({each.source})" if each.source else each.quote for each in result.evidence)
        cited = (
            f"{each.text}: {'supports' if each.supports else 'does not support'}" for each in result.citations or ()
        )
        return {
            **{name: getattr(result, name) for name in ("verdict", "answer", "reason", "confidence", "decided_by")},
            **{f"score_{verdict}": (result.scores or {}).get(verdict) for verdict in self._job.verdicts},
            "candidates": "\n".join(result.candidates) or None,
            "supported_answer": result.supported_answer,
            "supported_share": result.supported_share,
            "failed_claims": "\n".join(failed) or None,
            "findings": "\n".join(f"{each.kind}: {each.text}" for each in result.findings or ()) or None,
            "citations": "\n".join(cited) or None,
            "repair": result.repair,
            "repaired": result.repaired,
            "evidence": "\n".join(quotes) or None,
            "warnings": "\n".join(result.warnings) or None,
            "error": result.error and f"{result.error.kind}: {result.error.message}",
        }
