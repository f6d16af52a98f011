"""Which requests are let in: by their headers, their body's size and speed, and the room that is left."""

import asyncio
import secrets
from collections.abc import Mapping

from starlette.datastructures import URL, Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from veridic.batch.results import to_json
from veridic.limits import REQUEST_BYTES, REQUEST_SECONDS
from veridic.models.transports.clients import is_loopback

BODY = "veridic.body"  # Its key in the scope of a request that was let in.
_TOO_LARGE = f"A request may have at most {REQUEST_BYTES:,} bytes."


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    return Response(to_json({"detail": detail}), status, headers, "application/json")


class Guard:
    """It runs on the event loop's one thread, so its count needs no lock."""

    def __init__(self, app: ASGIApp, token: str | None, most_waiting: int) -> None:
        self._app, self._token, self._room = app, token, most_waiting

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] != "POST":
            return await self._app(scope, receive, send)
        if refused := self._refusal(scope):
            return await refused(scope, receive, send)
        body = await _body(Request(scope, receive))
        if refused := body if isinstance(body, Response) else self._when_full():
            return await refused(scope, receive, send)
        self._room -= 1  # Only now, so that a stalled upload keeps nobody out.
        try:
            return await self._app({**scope, BODY: body}, receive, send)
        finally:
            self._room += 1

    def _when_full(self) -> Response | None:
        return refusal(429, "Too many requests are waiting.", {"Retry-After": "1"}) if self._room <= 0 else None

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if self._token and not (
            scheme.lower() == "bearer" and secrets.compare_digest(given.encode(), self._token.encode())
        ):
            return refusal(
                401, "Send the server's token as `Authorization: Bearer TOKEN`.", {"WWW-Authenticate": "Bearer"}
            )
        # Any web page can make a browser post to loopback: as a form, or under a name that the page's owner controls.
        if not (self._token or is_loopback(URL(scope=scope).hostname)):
            return refusal(403, "Without a token, this server answers only to localhost.")
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return refusal(415, "Send the body with `Content-Type: application/json`.")
        if int(headers.get("content-length", 0)) > REQUEST_BYTES:
            return refusal(413, _TOO_LARGE)
        return self._when_full()


async def _body(request: Request) -> bytes | Response:
    """Or the refusal of it."""
    body = bytearray()
    try:
        async with asyncio.timeout(REQUEST_SECONDS):
            async for piece in request.stream():
                body += piece
                if len(body) > REQUEST_BYTES:
                    return refusal(413, _TOO_LARGE)
    except (TimeoutError, ClientDisconnect):
        return refusal(408, f"The body must arrive within {REQUEST_SECONDS} seconds.", {"Connection": "close"})
    return bytes(body)
