"""`verify` as a Python assertion for promptfoo."""

import os
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import requests

from veridic.api import verify
from veridic.errors import RowError, UsageError
from veridic.integrations.explaining import faults_of, is_sound, score_of
from veridic.models.transports.clients import is_loopback
from veridic.types import Result

_TIMEOUT = 600  # Seconds. A server's first request waits for its model to load.


def get_assert(output: Any, context: Mapping[str, Any]) -> dict[str, Any]:
    """Grade `output` against the test's variable `context`, and its `question` or `query` if it has one.

    In the assertion's `config`, `context` and `question` name other variables, and `url` names a running
    `veridic serve`. Any other key is an option of `load`.

    Where there is no verdict it raises. Returning a failure instead would let `not-python` turn it into a pass.
    """
    given, options = context.get("vars") or {}, dict(context.get("config") or {})
    names = {"context": options.pop("context", "context")}
    if question := options.pop("question", next((name for name in ("question", "query") if name in given), None)):
        names["question"] = question
    for field, name in names.items():
        if name not in given:
            raise UsageError(f"The test has no variable {name!r}. Name yours as `{field}` in the assertion's config.")
    url = options.pop("url", None)
    if url and options:
        raise UsageError(f"With `url`, the server's own flags decide. Drop `{min(options)}` from the config.")
    if output is None or not str(output).strip():
        return {"pass": False, "score": 0.0, "reason": "The answer is empty."}
    row = {"answer": output, **{field: given[name] for field, name in names.items()}}
    result = _served(url, row) if url else verify(**row, **options)
    return {"pass": is_sound(result), "score": score_of(result), "reason": faults_of(result)}


def _served(url: str, row: Mapping[str, Any]) -> Result:
    token = os.environ.get("VERIDIC_SERVER_TOKEN", "").strip()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with requests.Session() as session:
            session.trust_env = not is_loopback(urlsplit(url).hostname)  # A proxy would not reach this machine.
            reply = session.post(f"{url.rstrip('/')}/verify", json=row, headers=headers, timeout=_TIMEOUT)
        body = reply.json()
        if "detail" in body:
            raise UsageError(f"The server at {url} refused the check ({reply.status_code}): {body['detail']}")
        result = Result.model_validate(body)
    except (requests.RequestException, ValueError, TypeError) as error:
        raise UsageError(f"No result came from {url} ({type(error).__name__}). Is `veridic serve` there?") from None
    if result.error:
        raise RowError(result.error.kind, result.error.message, result.error.reply)
    if result.verdict is None:
        raise UsageError(f"{url} gave no verdict. Is `veridic serve` there?")
    return result
