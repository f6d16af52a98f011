"""A job over a Ray Data dataset."""

from collections.abc import Mapping
from typing import Any

import pyarrow

from veridic.api import load
from veridic.batch.results import to_json
from veridic.errors import UsageError
from veridic.jobs import job_named
from veridic.settings import Settings

# A result's parts differ in shape from row to row, which Arrow cannot hold. So the whole of it goes as JSON.
_COLUMNS = {"verdict": pyarrow.string(), "confidence": pyarrow.float64(), "result": pyarrow.large_string()}


def run(
    job: str,
    dataset: Any,
    *,
    workers: int = 1,
    batch_size: int = 64,
    resources: Mapping[str, Any] | None = None,
    **options: Any,
) -> Any:
    """A lazy dataset of the job's results, in no order. Each worker loads the program once.

    `options` are those of `load`. `resources` go to Ray's `map_batches`, as `num_cpus` and `num_gpus` do.
    """
    try:
        from ray.data import ActorPoolStrategy
    except ImportError:
        raise UsageError("This needs Ray. Install it with: pip install 'veridic[ray]'") from None
    settings = Settings.checked(**options)  # Here, where an error is one line and not a dead worker's log.
    job_named(job).method(settings.method or job_named(job).default)
    return dataset.map_batches(
        _Worker,
        fn_constructor_args=(job, options),
        compute=ActorPoolStrategy(size=workers),
        batch_size=batch_size,
        batch_format="pyarrow",
        **{"num_cpus": 1, **(resources or {})},
    )


class _Worker:
    def __init__(self, job: str, options: dict[str, Any]) -> None:
        self._checker = load(job, **options)

    def __call__(self, batch: Any) -> Any:
        results = self._checker.batch(batch.to_pylist())
        for result in results:
            result.id = result.fields.get("id")  # A row's number in its batch would say nothing.
        rows = [{"verdict": each.verdict, "confidence": each.confidence, "result": to_json(each)} for each in results]
        return pyarrow.Table.from_pylist(rows, pyarrow.schema(_COLUMNS))
