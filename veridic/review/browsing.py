"""A run's results as one page, or two runs' side by side. They are in it as data, and a script draws those in view."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from veridic.batch.rows import label_of
from veridic.errors import RowError
from veridic.inputs import passages_of
from veridic.jobs import JOBS, Job
from veridic.metrics.classification import NO_VERDICT
from veridic.review.comparing import Comparison, Pair
from veridic.review.groups import as_text, column_named, group_of, in_order
from veridic.review.measures import measures_of, verdicts_of
from veridic.review.pages import TEMPLATES, require_page, write_page
from veridic.review.stored import Stored
from veridic.review.tally import Tally
from veridic.types import Result


def write_browser(stored: Stored, output: Path, by: str | None = None, force: bool = False) -> None:
    if not force:
        require_page(output)
    job, column = stored.job, column_named(by, (result.fields for result in stored), stored.name)
    tally, rows, texts = Tally(job, column), [], dict[str, int]()
    measures = {name: each for name, each in measures_of(job).items() if name not in verdicts_of(job)}
    for result in stored:
        tally.add(result)
        counts = {name: counted for name, each in measures.items() if (counted := each.count(result))[1]}
        rows.append(_shown(result, job, column, texts) | {"counts": counts})
    data = {
        "rows": rows,
        "texts": list(texts),
        "verdicts": [name for name in verdicts_of(job) if tally.verdicts[name]],
        "groups": in_order(tally.counts.sizes),
        "measures": [[name, measures[name].title, measures[name].among] for name in tally.worth_saying()],
    }
    values = {"name": stored.path.name, "tally": tally, "by": column, "notes": [*tally.notes(), *tally.troubles()]}
    write_page(TEMPLATES / "browser.html", output, **values, data=data)


def write_comparison(found: Comparison, pairs: Sequence[Pair], names: tuple[str, str], output: Path) -> None:
    job, texts = JOBS[found.job], dict[str, int]()
    rows = [
        {
            "change": pair.change,
            "sides": [each and _shown(each, job, found.by, texts) for each in (pair.before, pair.after)],
        }
        for pair in pairs
    ]
    titles = {name: measure.title for name, measure in measures_of(job).items()}
    data = {"rows": rows, "texts": list(texts)}
    write_page(TEMPLATES / "comparison.html", output, names=names, found=found, titles=titles, data=data)


def _shown(result: Result, job: Job, column: str | None, texts: dict[str, int]) -> dict[str, Any]:
    """Rows often share passages, so each is in the page once, in `texts`. A script would round a long number."""
    fields, quoted = result.fields, job.decision.evidence
    try:
        given = job.inputs.read(fields).model_dump(exclude_defaults=True)
        passages, used = passages_of(given.pop(quoted)), {*job.inputs.model_fields, *result.mapped.values(), "id"}
    except RowError:
        given, passages, used = {}, [], set()
    return {
        **result.model_dump(exclude={"input", "mapped"}, exclude_none=True),
        "id": as_text(result.id),
        "group": group_of(result, column),
        "verdict": result.verdict or NO_VERDICT,
        "certainty": (result.scores or {}).get(str(result.verdict)) if result.confidence is None else result.confidence,
        "label": label if (label := label_of(fields, job)) in job.labels else None,
        "given": given,
        "passages": [[texts.setdefault(each.text, len(texts)), each.source] for each in passages],
        "others": {name: as_text(value) for name, value in result.input.items() if name not in used},
    }
