import pytest

from veridic.eval.comparison import Scored
from veridic.eval.summary import summarise
from veridic.types import Result


@pytest.fixture
def stored():
    """Makes a stored result. Keywords that are not fields of a result are input columns."""

    def make(label, verdict, *, row=None, **fields):
        own = {name: fields.pop(name) for name in list(fields) if name in Result.model_fields}
        if verdict is None:
            own.setdefault("error", {"kind": "timeout", "message": "No reply in 60 s."})
        return Result(input={"label": label, **fields, **(row or {})}, verdict=verdict, **own)

    return make


@pytest.fixture
def claims(stored):
    """Makes verify results from a string: a letter a row for the verdict, with gold alternating from `correct`."""
    verdicts = {"c": "correct", "i": "incorrect", "n": "no_claims", "!": None}

    def make(letters, start=0, **fields):
        return [
            stored(
                ["correct", "incorrect"][number % 2],
                verdicts[letter],
                row={"answer": f"claim {number}", "context": "A text.", "groups": {"hops": str(2 + number // 4)}},
                **fields,
            )
            for number, letter in enumerate(letters, start)
        ]

    return make


@pytest.fixture
def scored():
    def make(system, results, benchmark="bench", job="verify", metric="accuracy", **options):
        return Scored(benchmark, system, summarise(results, job=job, metric=metric, **options), results)

    return make
