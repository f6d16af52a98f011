"""How a long command tells its front end what is happening."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from veridic.types import Result


@dataclass(frozen=True)
class Reporter:
    """By default it shows nothing."""

    say: Callable[[str], None] = lambda line: None
    bar: Callable[[str], AbstractContextManager[Callable[..., None]]] = lambda title: nullcontext(lambda *_: None)
    troubles: Callable[[Sequence[Result]], None] = lambda results: None  # Shows their errors and warnings.
