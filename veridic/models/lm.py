"""The `dspy.LM` over one of our engines."""

import asyncio
from typing import Any

import dspy
from dspy.lm15 import Request
from dspy.utils.exceptions import LMError

from veridic.digests import digest
from veridic.errors import RowError, UsageError, VeridicError
from veridic.models import ledger
from veridic.models.call import DRAW, setting
from veridic.models.engine import Engine
from veridic.models.weights.lora import Lora
from veridic.settings import Settings

RETRIES = 3


class ChatModel(dspy.LM):
    """Counts each call once however often it is retried, and raises only Veridic's errors."""

    def __init__(self, engine: Engine, **sampling: Any) -> None:
        # DSPy draws conclusions from a model's name, such as refusing gpt-5 a small max_tokens; a hash invites none.
        name = f"veridic/{digest(engine.identity)[:16]}"
        super().__init__(name, "chat", engine=engine, cache=False, num_retries=RETRIES, **sampling)
        self.constrained = engine.constrained

    def __call__(self, prompt: Request | str | None = None, *, rollout_id: Any = None, **options: Any) -> Any:
        draw = str(self.kwargs.get("rollout_id") if rollout_id is None else rollout_id)  # DSPy keeps it from engines.
        ledger.current().asked()
        try:
            with setting(DRAW, draw):
                return super().__call__(prompt, **{**options, "cache": False})
        except LMError as error:
            if isinstance(error.__cause__, VeridicError):
                raise error.__cause__ from None
            if isinstance(error.__cause__, dspy.lm15.LM15Error):
                raise RowError("server", f"Gave up after {RETRIES + 1} tries. {error.message}") from None
            raise

    async def acall(self, prompt: Request | str | None = None, **options: Any) -> Any:
        return await asyncio.to_thread(self, prompt, **options)


def open_engine(settings: Settings, lora: Lora | None = None) -> Engine:
    """The engine that `settings` names. docs/models.md says how a name is read."""
    from veridic.models.transports.clients import ServerClient
    from veridic.models.transports.given import GivenClient
    from veridic.models.transports.hosted import HostedClient, is_hosted
    from veridic.models.transports.http import HttpEngine

    name = str(settings.model or "")
    if settings.base_url is None and settings.lm is None and not is_hosted(name):
        from veridic.models.embedded.engine import EmbeddedEngine

        return EmbeddedEngine(settings, lora)
    if flag := "--device" if settings.device else "--precision" if settings.precision else None:
        raise UsageError(f"{flag} is for a model in this process. Drop it when a server runs the model.")
    if settings.lm is not None:  # Nothing says which weights are behind its name, so Veridic keeps no reply of it.
        return HttpEngine(settings.model_copy(update={"cache": False}), GivenClient(settings.lm))
    client = HostedClient(settings) if settings.base_url is None else ServerClient(settings)
    return HttpEngine(settings, client, lora)
