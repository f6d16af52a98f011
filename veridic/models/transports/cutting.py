"""Noticing a server that cuts a long prompt and answers anyway. Its count of tokens stops growing with the prompt."""

from collections.abc import Callable

from veridic.errors import RowError

Messages = list[dict[str, str]]

_SHORTEST_WINDOW = 256  # Tokens.
_WINDOW_STEPS, _NEAR = (1000, 1024), 8  # Windows are multiples of these, less or more a few tokens of the server's own.
_USUAL_BYTES = 6  # For a token, at most. Some scripts have more, which costs them a second request.
_MORE = " and so on" * 8


def check_read_whole(
    messages: Messages, counted: int | None, count: Callable[[Messages], int | None], reply: str
) -> None:
    """`count` asks the server, which is paid for. So it is asked only where a count looks like a window's, or low."""
    if not counted or (size := sum(len(each["content"].encode()) for each in messages)) < 4 * _SHORTEST_WINDOW:
        return
    is_cut = counted < sum(len(each["content"].split()) for each in messages) / 2
    is_at_a_window = counted > _SHORTEST_WINDOW and any((counted + _NEAR) % each <= 2 * _NEAR for each in _WINDOW_STEPS)
    if not is_cut and (is_at_a_window or size > _USUAL_BYTES * counted):
        longer = count([*messages[:-1], {**messages[-1], "content": messages[-1]["content"] + _MORE}])
        is_cut = longer is not None and longer <= counted
    if is_cut:
        cause = f"The server cut the prompt, and read only {counted:,} tokens of it."
        raise RowError("overflow", f"{cause} Raise its context size, or shorten the input.", reply)
