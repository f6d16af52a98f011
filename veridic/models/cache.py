"""Replies already paid for, kept on disk as JSON under VERIDIC_HOME.

DSPy's cache is one per process and belongs to the user's own program; it also ignores which server answered.
"""

import logging
import sqlite3
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

import diskcache
from pydantic import BaseModel

from veridic.errors import RowError, UsageError
from veridic.models.faults import stopped
from veridic.settings import home

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
SIZE_LIMIT = 4 * 2**30

Reply = TypeVar("Reply", bound=BaseModel)


class ReplyCache(Generic[Reply]):
    """Also makes callers that ask for one key at the same time share one request, even when nothing is `kept`."""

    def __init__(self, kept: bool, kind: type[Reply]) -> None:
        self._kind, folder = kind, home() / f"replies-v{FORMAT_VERSION}"
        try:
            self._disk = diskcache.Cache(str(folder), disk=diskcache.JSONDisk, size_limit=SIZE_LIMIT) if kept else None
        except (OSError, sqlite3.Error) as error:
            raise UsageError(f"Cannot keep a cache in {folder}. Set VERIDIC_HOME, or pass --no-cache.") from error
        self._pending: dict[str, Future[Reply]] = {}
        self._lock, self._has_failed = threading.Lock(), False

    def fetch(
        self, key: str, make: Callable[[], Reply], lasts: Callable[[Reply], bool] = lambda _: True
    ) -> tuple[Reply, bool]:
        """The reply for `key`, and whether it cost nothing. One is kept and reused only if it `lasts`."""
        own: Future[Reply] = Future()
        with self._lock:
            pending = self._pending.setdefault(key, own)
        if pending is not own:
            fault = pending.exception()
            if isinstance(fault, RowError) and fault.kind == stopped().kind:  # Its caller has gone, and not this one.
                return self.fetch(key, make, lasts)
            return pending.result(), True
        try:
            stored = self._on_disk(lambda disk: disk.get(key, retry=True))
            reply = None if stored is None else self._kind.model_validate(stored)
            if reply is None or not lasts(reply):
                stored, reply = None, (made := make())
                if lasts(made):
                    self._on_disk(lambda disk: disk.set(key, made.model_dump(), retry=True))
        except BaseException as error:
            self._pending.pop(key).set_exception(error)
            raise
        self._pending.pop(key).set_result(reply)
        return reply, stored is not None

    def _on_disk(self, act: Callable[[diskcache.Cache], object]) -> object:
        """A reply that cannot be kept, as on a full disk, has still been paid for. So the run goes on with it."""
        try:
            return None if self._disk is None else act(self._disk)
        except (OSError, sqlite3.Error) as error:
            if not self._has_failed:
                log.warning("The cache in %s failed, and may lack replies from here on: %s.", home(), error)
            self._has_failed = True
            return None
