"""Reaching a model at one of DSPy's hosted providers."""

import os
import re
from pathlib import Path
from typing import Any

from dspy import lm15
from dspy.clients.engines import LM15Engine

from veridic.errors import UsageError
from veridic.models.transports.clients import DEFAULT_TIMEOUT, Rejected, timed_out
from veridic.settings import Settings

_SHORTEST_KEY = 6


def is_hosted(name: str) -> bool:
    """Whether `name` is `provider/model` for one of DSPy's providers. A folder of that name wins: it sends nothing."""
    if "/" not in name or name.startswith("hf:") or Path(name).is_dir():
        return False
    try:
        return bool(LM15Engine(lm15.RouterConfig(env={}), model_type="auto").resolve(name).source == "prefix")
    except lm15.LM15Error:
        return False


class HostedClient:
    """DSPy's own client for `provider/model`, which reads the provider's usual key variable."""

    software: str | None = None

    def __init__(self, settings: Settings) -> None:
        self.model, self.served = str(settings.model), dict[str, Any]()
        self.address = self.model.split("/")[0]
        self.address_advice = f"Check --model; for the Hugging Face model of that name, write hf:{self.model}."
        self.key_advice = f"Check its key in the environment. {self.address_advice}"
        self._timeout = settings.timeout or DEFAULT_TIMEOUT
        self._engine = LM15Engine(lm15.RouterConfig(timeouts=lm15.Timeouts(read=self._timeout)), model_type="auto")

    def complete(self, request: lm15.Request) -> lm15.Response:
        return self._engine.complete(request)

    def send(self, messages: list[dict[str, str]], options: dict[str, Any]) -> lm15.Response:
        try:
            request = lm15.request_from_openai_chat({"model": self.model, "messages": messages, **options})
            return self.complete(request)
        except lm15.NotConfiguredError as error:
            keys = " or ".join(getattr(error, "env_keys", None) or ["its key variable"])
            raise UsageError(f"{self.address} needs a key: set {keys}. {self.address_advice}") from None
        except lm15.TransportError as error:
            if re.search(r"failed to connect|connect.* timed out|timed out connecting|tls", str(error), re.IGNORECASE):
                raise UsageError(f"Cannot open a connection to {self.address}. Check the network.") from None
            if "timed out" in str(error):
                raise timed_out(self._timeout) from None
            raise
        except lm15.LM15Error as error:
            statuses = {lm15.BillingError: 402, lm15.AuthError: 401, lm15.UnsupportedModelError: 404}
            status = next((code for kind, code in statuses.items() if isinstance(error, kind)), error.status or 400)
            raise Rejected(status, _without_keys(error.message), error.retry_after) from None


def _without_keys(text: str) -> str:
    """A provider may repeat the key in its error, and only DSPy knows which variable it came from."""
    secrets = (value.strip() for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET", name))
    for secret in sorted((each for each in secrets if len(each) >= _SHORTEST_KEY), key=len, reverse=True):
        text = text.replace(secret, "[key]")
    return text
