"""What a failed call means for its row."""

from dspy.utils import exceptions

from veridic.errors import RowError

# What can fail one row and leave the next unharmed, under our engines or under a user's own LM.
ROW_FAULTS = (
    RowError,
    exceptions.AdapterParseError,
    exceptions.ContextWindowExceededError,
    exceptions.LMTimeoutError,
    exceptions.LMServerError,
    exceptions.LMRateLimitError,
)
PASSING_FAULTS = ("timeout", "server")  # The kinds of error that say nothing of the row.
BAD_REPLIES = ("unreadable", "empty", "cut_off", "no_majority")  # Those whose cause may be in the cache.
ERROR_KINDS = (*PASSING_FAULTS, *BAD_REPLIES, "overflow", "not_finite", "memory", "input")


def as_row_error(error: Exception) -> RowError:
    if isinstance(error, RowError):
        return error
    if isinstance(error, exceptions.AdapterParseError):
        cause = getattr(error, "cause", "it does not give the fields that were asked for")
        return RowError("unreadable", f"The model's reply cannot be read: {cause}.", error.lm_response)
    kinds = {exceptions.ContextWindowExceededError: "overflow", exceptions.LMTimeoutError: "timeout"}
    return RowError(kinds.get(type(error), "server"), " ".join(str(error).split()))


def stopped() -> RowError:
    return RowError("abandoned", "The run was stopped.")
