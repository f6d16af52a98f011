"""Standard error: warnings, errors and progress."""

import logging
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_QUIET_SECONDS = 30


def printable(text: str) -> str:
    """`text` with nothing that a terminal would obey."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str, stream: IO[str] | None = None) -> None:
    print(printable(" ".join(message.splitlines())), file=stream or sys.stderr, flush=True)


class Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def progress_bar(title: str, transient: bool = False, shown: bool = True) -> Iterator[Callable[..., None]]:
    """A bar in a terminal. In a log, a line now and then. It goes on while standard error is redirected."""
    from rich import progress
    from rich.console import Console

    console, last = Console(file=sys.stderr), time.monotonic()
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[note]}", markup=False),
    )
    options: dict[str, Any] = {"transient": transient, "speed_estimate_period": 3600, "redirect_stdout": False}
    with progress.Progress(*columns, console=console, disable=not (shown and console.is_terminal), **options) as bar:
        task = bar.add_task(printable(title), total=None, note="")

        def update(done: int, total: int, note: str = "") -> None:
            nonlocal last
            bar.update(task, completed=done, total=total, note=note)
            if not console.is_terminal and total > 1 and (done == total or time.monotonic() > last + _QUIET_SECONDS):
                last = time.monotonic()
                say(f"{title}: {done}/{total} {note}".rstrip(), console.file)

        yield update
