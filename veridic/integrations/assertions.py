"""`verify` as an assertion, for pytest or any other test runner."""

from typing import Any

from veridic.api import verify
from veridic.integrations.explaining import faults_of, is_sound
from veridic.types import Result


def assert_supported(answer: str, context: Any, question: str | None = None, **options: Any) -> Result:
    """Fails, naming each unsupported claim, unless `answer` is `correct` or rightly refuses the `question`.

    It takes the options of `load`. Where there is no verdict it raises `RowError`, so a model that is down is never
    taken for a wrong answer.
    """
    __tracebackhide__ = True
    result = verify(answer=answer, context=context, question=question, **options)
    if not is_sound(result):
        raise AssertionError(faults_of(result))
    return result
