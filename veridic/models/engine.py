"""The contract that the embedded and the HTTP engine share."""

import math
import threading
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, Self

from dspy.lm15 import Request, Response

from veridic.digests import digest
from veridic.errors import RowError
from veridic.models import ledger
from veridic.models.cache import ReplyCache
from veridic.models.call import Call, Reply
from veridic.models.faults import stopped
from veridic.models.prompts.parsing import Unreadable, read_reply
from veridic.settings import Settings

CONCURRENCY = 16


class Engine(ABC):
    """A DSPy engine: `complete` is safe to call from many threads, and blocks until its reply is ready.

    `generate` raises `UsageError` for what would fail every row, `RowError` for what fails this one, and one of
    DSPy's `lm15` errors for what is worth another try, which DSPy then makes.
    """

    name: str
    identity: dict[str, Any]  # All that can change a reply besides the call. It holds no key and no address.
    repeatable = False  # Whether identical greedy calls are sure to get identical replies.
    window: int | None = None  # In tokens. A server does not say.
    constrained = False  # Whether a reply is held to its form.
    bounded = False  # Whether a reply's fields are ended at their bounds, and so never cut off.
    loading_seconds = 0.0  # Spent on set-up during the first call, which is no part of a row's time.

    def __init__(self, settings: Settings, usual_concurrency: int = CONCURRENCY) -> None:
        self.settings, self.concurrency = settings, settings.concurrency or usual_concurrency
        self._cache = ReplyCache(settings.cache, Reply)
        self._room = threading.BoundedSemaphore(self.concurrency)

    @abstractmethod
    def generate(self, call: Call) -> Reply: ...

    def count(self, text: str) -> int:
        """The tokens in `text`; a high guess where the tokenizer is not at hand."""
        return len(text.encode()) // 3

    def fetch(self) -> None:  # noqa: B027 - most engines have nothing to fetch
        """Download now what the first call would."""

    def complete(self, request: Request) -> Response:
        call = Call.of(request, self.settings.seed)
        if retry := ledger.current().retry:
            call.draw = f"{call.draw}, retry {retry}"
        if self.settings.cache or (self.repeatable and not call.temperature):
            key = digest([self.identity, call.model_dump(mode="json", exclude={"stage"})])
            reply, cached = self._cache.fetch(key, lambda: self._checked(call), lambda reply: self._lasts(reply, call))
        else:
            reply, cached = self._checked(call), False
        ledger.current().answered(reply, cached)
        return reply.as_response(request.model, cached)

    def _lasts(self, reply: Reply, call: Call) -> bool:
        """A server's empty or unreadable reply may be a passing fault, which the cache must not make a lasting one."""
        if self.repeatable or reply.cut_off:
            return True
        if not (reply.text.strip() and call.form):
            return bool(reply.text.strip())
        for text in (reply.text, f"<think>{reply.thought}</think>{reply.text}"):
            with suppress(Unreadable):
                read_reply(text, call.form)
                return True
        return False

    def _checked(self, call: Call) -> Reply:
        with self._room:
            if ledger.current().abandoned.is_set():
                raise stopped()
            reply = self.generate(call)
        if not all(map(math.isfinite, (reply.scores or {}).values())):
            raise RowError("not_finite", "The model's label probabilities are not finite numbers.", reply.text)
        return reply

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # Optimizers copy programs with their LM, and a copy of the weights would not fit.
