"""Reaching a model on a server that the user names."""

import ipaddress
import os
import re
import threading
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urljoin, urlsplit

import jmespath
import requests
from dspy import lm15
from urllib3.exceptions import MaxRetryError, ReadTimeoutError

from veridic.errors import RowError, UsageError
from veridic.models.weights.lora import NO_ADAPTER
from veridic.settings import KEY_VARIABLE, Settings

DEFAULT_TIMEOUT = 600.0
CONNECT_TIMEOUT = 10.0
LONGEST_WAIT = 60.0
_OF_THE_WEIGHTS = ("root", "meta.n_params", "meta.size")  # In vLLM's list of models, and in llama.cpp's.


class Rejected(Exception):
    """The server answered with an error status."""

    def __init__(self, status: int, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.message = " ".join(message.split())[:400]
        self.retry_after = None if retry_after is None else min(retry_after, LONGEST_WAIT)


class Client(Protocol):
    model: str
    address: str
    key_advice: str
    address_advice: str
    software: str | None  # As the server names itself in its list of models.
    served: dict[str, Any]  # What it says of the weights behind the name, if anything.

    def send(self, messages: list[dict[str, str]], options: dict[str, Any]) -> lm15.Response:
        """One chat completion, with `options` in OpenAI's words. Raises `Rejected` for an error status."""


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def timed_out(seconds: float) -> RowError:
    return RowError(
        "timeout", f"The server gave no reply within {seconds:g} s. Raise --timeout or lower --concurrency."
    )


class ServerClient:
    """Posts the request itself, and leaves retries to DSPy.

    DSPy's client drops the text of errors that are not in OpenAI's envelope. OpenAI's has no deadline for a whole
    reply, and sends the account's ids from the environment to any server.
    """

    address_advice = "Check --base-url (it usually ends in /v1) and --model."
    _has_answered = False

    def __init__(self, settings: Settings) -> None:
        self.address = _checked_url(settings.base_url or "")
        self._timeout = settings.timeout or DEFAULT_TIMEOUT
        variable = settings.key_variable
        self.key_advice = f"Put this server's key in {variable or 'a variable, and name that with key-variable='}."
        self._key = os.environ.get(variable, "").strip() if variable else ""
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError(f"{variable} holds characters that no key has. Copy the key again.")
        self._session = requests.Session()
        # A proxy is for other machines, and would see the rows and the key.
        self._session.trust_env = not is_loopback(urlsplit(self.address).hostname)
        self._session.mount(self.address, requests.adapters.HTTPAdapter(pool_maxsize=settings.concurrency or 1024))
        if self._key:
            self._session.headers["Authorization"] = f"Bearer {self._key}"
        if settings.adapter in (None, NO_ADAPTER):
            self.model = str(settings.model or self._only_model())
        else:
            self.model = self._served_adapter(str(settings.adapter), settings.model)
        try:
            self.software: str | None = next((str(each.get("owned_by")) for each in self._listed.values()), None)
            self.served = self._described()
        except UsageError:  # Many list nothing.
            self.software, self.served = None, {}

    def send(self, messages: list[dict[str, str]], options: dict[str, Any]) -> lm15.Response:
        body = self._exchange("POST", "chat/completions", {"model": self.model, "messages": messages, **options})
        if not isinstance(body, dict) or not body.keys() & {"choices", "error"}:
            is_fault = self._has_answered or not body  # Otherwise it is some other service.
            raise Rejected(502 if is_fault else 404, "The reply is not a chat completion")
        self._has_answered = True
        if refusal := jmespath.search("choices[0].message.refusal", body):
            raise RowError("server", f"The model refused: {' '.join(str(refusal).split())[:400]}", str(refusal))
        try:
            return lm15.response_from_openai_chat(body, model=self.model)
        except (lm15.LM15Error, TypeError, ValueError) as error:
            raise Rejected(502, self._redacted(str(error))) from None

    @cached_property
    def _listed(self) -> dict[str, Any]:
        try:
            return {str(model["id"]): model for model in self._exchange("GET", "models")["data"]}
        except (Rejected, RowError, lm15.TransportError, TypeError, KeyError) as error:
            refused = isinstance(error, Rejected) and error.status in (401, 403)
            advice = self.key_advice if refused else self.address_advice
            raise UsageError(f"{self.address} does not list its models. {advice}") from None

    def _described(self) -> dict[str, Any]:
        """Only what stays the same when the server is restarted, or given a longer window."""
        listed = self._listed
        entry = listed.get(self.model) or listed.get(f"{self.model}:latest") or {}
        if self.software == "llamacpp" and not entry and len(listed) == 1:  # It answers to any name.
            (entry,) = listed.values()
        found = {path: jmespath.search(path, entry) for path in _OF_THE_WEIGHTS}
        found["base"] = listed.get(str(entry.get("parent")), {}).get("root")
        if entry.get("owned_by") == "library":  # Ollama's is when the model was last changed. Others give the time.
            found["created"] = entry.get("created")
        if self.software == "llamacpp":
            with suppress(Rejected, RowError, lm15.TransportError):
                found["file"] = jmespath.search("model_path", self._exchange("GET", "../props"))
        return {name: value for name, value in found.items() if value is not None}

    def _served_adapter(self, adapter: str, base: object) -> str:
        """A server that does not know the name might answer with its base model, and say nothing."""
        listed = self._listed
        name = next((each for each in (adapter, Path(adapter).resolve().name) if each in listed), None)
        if name is None:
            fix = "Start it with the `vllm serve` command in the adapter's README.md."
            raise UsageError(f"{self.address} has no adapter {adapter}. It lists: {', '.join([*listed][:20])}. {fix}")
        if base and (parent := listed[name].get("parent")) and base not in (parent, name):
            raise UsageError(f"{self.address} has {name} on {parent}, not {base}. Drop --model.")
        return name

    def _only_model(self) -> str:
        if len(names := list(self._listed)) != 1:
            raise UsageError(f"Name the server's model with --model. It lists: {', '.join(names[:20]) or 'none'}.")
        return names[0]

    def _exchange(self, verb: str, route: str, body: dict[str, Any] | None = None) -> Any:
        url, limits = urljoin(f"{self.address}/", route), (CONNECT_TIMEOUT, self._timeout if body else CONNECT_TIMEOUT)
        deadline = time.monotonic() + limits[1]
        try:
            # A redirect would take the user's text to a server that they did not name.
            reply = self._session.request(verb, url, json=body, timeout=limits, allow_redirects=False, stream=True)
            _read_by(deadline, reply)
        except requests.RequestException as error:
            cause = error.args[0] if error.args else None
            if isinstance(cause, MaxRetryError) or isinstance(error, requests.exceptions.InvalidURL):
                what = "a secure connection" if isinstance(error, requests.exceptions.SSLError) else "a connection"
                raise UsageError(
                    f"Cannot open {what} to {self.address}. Start the server, or fix --base-url."
                ) from None
            if isinstance(cause, ReadTimeoutError) or isinstance(error, requests.ReadTimeout):
                raise timed_out(self._timeout) from None
            raise lm15.TransportError("The server dropped the connection.") from None
        if reply.status_code >= 300:
            in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', reply.text)  # Gemini's.
            wait = reply.headers.get("Retry-After", in_body[1] if in_body else "")
            seconds = float(wait) if wait.replace(".", "", 1).isdigit() else None
            raise Rejected(reply.status_code, self._redacted(_complaint(reply)), seconds)
        try:
            return reply.json()
        except ValueError:
            page = reply.text.lstrip().startswith("<")  # A web page means a wrong address; anything else, a fault.
            raise Rejected(404 if page and not self._has_answered else 502, "The reply is not JSON") from None

    def _redacted(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _read_by(deadline: float, reply: requests.Response) -> None:
    """A timeout of `requests` is for each read, which a server that sends blank lines while it works never reaches."""
    is_late = threading.Event()

    def cut() -> None:
        is_late.set()
        with suppress(RuntimeError, ValueError, OSError):  # It has just ended by itself.
            reply.raw.shutdown()

    timer = threading.Timer(deadline - time.monotonic(), cut)
    timer.daemon = True
    timer.start()
    try:
        _ = reply.content
    finally:
        timer.cancel()
        if is_late.is_set():
            raise requests.ReadTimeout


def _complaint(reply: requests.Response) -> str:
    """The text of an error, from OpenAI's, vLLM's or FastAPI's envelope."""
    try:
        found = reply.json()
    except ValueError:
        return reply.reason if reply.text.lstrip().startswith("<") else reply.text or reply.reason
    found = found[0] if isinstance(found, list) and found else found  # Gemini's is in a list.
    if cause := jmespath.search("error.metadata.raw", found):  # OpenRouter's own message says only that there was one.
        return str(cause)
    for key in ("error", "detail", "message"):
        if isinstance(found, dict) and found.get(key):
            found = found[key]
    return str(found)


def _checked_url(url: str) -> str:
    example = "It should look like http://localhost:8000/v1."
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if "@" in url or "?" in url:
        raise UsageError(f"--base-url must not hold a password or a query. Put a key in {KEY_VARIABLE}. {example}")
    if not valid:
        raise UsageError(f"--base-url {url!r} is not a URL. {example}")
    return url.rstrip("/").removesuffix("/chat/completions")
