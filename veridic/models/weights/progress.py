"""One progress bar for a download, in place of the hub's three."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from huggingface_hub.utils import are_progress_bars_disabled, tqdm


def hidden_bars(advance: Callable[[float], None] = lambda _: None) -> Any:
    """A `tqdm_class` for the hub that draws nothing, and tells `advance` of the bytes that arrive.

    The hub makes a bar for files, and one or two for bytes. The first of those counts what the network delivers.
    """
    byte_bars: list[Any] = []

    class Hidden(tqdm):
        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **{**options, "disable": True})
            if options.get("unit") == "B":
                byte_bars.append(self)

        def update(self, n: float | None = 1) -> None:
            if byte_bars and self is byte_bars[0]:
                advance(n or 0)

    return Hidden


@contextmanager
def download_bar(size: int) -> Iterator[Callable[[float], None]]:
    """A bar on standard error, if that is a terminal. Yields the function that advances it."""
    from rich import progress
    from rich.console import Console

    # While another bar shows, rich has replaced standard error. Two bars garble each other unless they share a console.
    console = getattr(sys.stderr, "_FileProxy__console", None) or Console(stderr=True)
    columns = progress.BarColumn(), progress.DownloadColumn(), progress.TransferSpeedColumn()
    hidden = are_progress_bars_disabled() or not (console.is_terminal or console.is_jupyter)
    options: dict[str, Any] = {"console": console, "disable": hidden, "transient": True, "redirect_stdout": False}
    with progress.Progress(*columns, progress.TimeRemainingColumn(), **options) as bar:
        task = bar.add_task("", total=size)
        yield lambda count: bar.advance(task, count)
