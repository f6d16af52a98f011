"""The errors that Veridic raises. Each message names the cause and, where there is one, the fix."""

from veridic.types import Failure


class VeridicError(Exception):
    """Base of every error that Veridic raises on purpose."""


class UsageError(VeridicError):
    """The call cannot work as given: a bad option, file, model name, server address or key. It ends a whole run."""


class RowError(VeridicError):
    """One row has no verdict. A batch records it and goes on.

    `kind` is one of the words listed in docs/results.md, and `reply` is the model's raw reply where there was one.
    """

    def __init__(self, kind: str, message: str, reply: str | None = None) -> None:
        super().__init__(kind, message, reply)  # All three, so that the error survives pickling between processes.
        self.kind = kind
        self.message = message
        self.reply = reply

    def __str__(self) -> str:
        return self.message

    def as_failure(self) -> Failure:
        return Failure(kind=self.kind, message=self.message, reply=self.reply)


class KeepsFailing(VeridicError):
    """So many rows failed in succession that a command gives up."""
