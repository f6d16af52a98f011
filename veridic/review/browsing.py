"""A run's results as one page. They are in it as data, and a script draws the few that are in view."""

from pathlib import Path
from typing import Any

from veridic.batch.results import to_json
from veridic.batch.rows import label_of
from veridic.errors import RowError
from veridic.inputs import passages_of
from veridic.jobs import Job
from veridic.metrics.classification import NO_VERDICT
from veridic.review.pages import TEMPLATES, require_page, write_page
from veridic.review.stored import Stored
from veridic.review.tally import Tally
from veridic.types import Result


def write_browser(stored: Stored, output: Path, force: bool = False) -> None:
    if not force:
        require_page(output)
    tally, rows, texts = Tally(stored.job), [], dict[str, int]()
    for result in stored:
        tally.add(result)
        rows.append(_shown(result, stored.job, texts))
    notes, data = [*tally.findings(), *tally.troubles()], {"rows": rows, "texts": list(texts)}
    write_page(TEMPLATES / "browser.html", output, name=stored.path.name, tally=tally, notes=notes, data=data)


def _shown(result: Result, job: Job, texts: dict[str, int]) -> dict[str, Any]:
    """Rows often share passages, so each is in the page once, in `texts`."""
    fields, quoted = result.fields, job.decision.evidence
    try:
        given = job.inputs.read(fields).model_dump(exclude_defaults=True)
        passages, used = passages_of(given.pop(quoted)), {*job.inputs.model_fields, *result.mapped.values(), "id"}
    except RowError:
        given, passages, used = {}, [], set()
    return {
        **result.model_dump(exclude={"input", "mapped"}, exclude_none=True),
        "id": _as_text(result.id),
        "verdict": result.verdict or NO_VERDICT,
        "certainty": (result.scores or {}).get(str(result.verdict)) if result.confidence is None else result.confidence,
        "label": label if (label := label_of(fields, job)) in job.labels else None,
        "given": given,
        "passages": [[texts.setdefault(each.text, len(texts)), each.source] for each in passages],
        "others": {name: _as_text(value) for name, value in result.input.items() if name not in used},
    }


def _as_text(value: Any) -> str:
    """A script would round a long number, such as a post's id."""
    return value if isinstance(value, str) else to_json(value)
