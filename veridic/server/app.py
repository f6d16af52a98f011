"""A route for each job. A request holds a row's inputs and nothing else: never a path, an address or a model."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable, Mapping
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from veridic.batch.results import to_json
from veridic.batch.rows import Row, items_of
from veridic.batch.runner import Runner
from veridic.errors import RowError, UsageError
from veridic.jobs import Job
from veridic.limits import REQUEST_ITEMS, REQUEST_TARGETS, TOO_DEEP, is_too_deep
from veridic.programs.calls import in_thread
from veridic.server.guard import BODY, Guard
from veridic.types import Result

_STATUSES = {"overflow": 422, "timeout": 504, "memory": 503}  # Any other failure is the model's: 502.
_Passage = str | dict[str, Any]
_TYPES = {
    "context": _Passage | list[_Passage],
    "choices": list[str],
    "history": list[_Passage],
    "target": str | list[str],
}
_REFUSALS: dict[int | str, dict[str, Any]] = {
    408: {"description": "The body was too slow to arrive."},
    413: {"description": "The request is too large."},
    429: {"description": "Too many requests wait. Try again after `Retry-After` seconds."},
    502: {
        "description": "There is no verdict: see the result's `error`. 504 is for a timeout, and 422 for an overflow."
    },
}


def app_of(runners: Mapping[str, Runner], token: str | None, most_waiting: int) -> FastAPI:
    app = FastAPI(title="Veridic", version=version("veridic"), redoc_url=None)
    app.add_middleware(Guard, token=token, most_waiting=most_waiting)
    documented = [Security(HTTPBearer(auto_error=False))] if token else []  # The guard checks it.

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "jobs": {name: runner.name for name, runner in runners.items()}}

    for name, runner in runners.items():
        body = _body(runner.job)
        app.add_route(f"/{name}", _handler(runner, body), ["POST"], include_in_schema=False)
        route = {"response_model": Result | list[Result], "responses": _REFUSALS, "dependencies": documented}
        app.post(f"/{name}", name=name, **route)(_for_the_docs(body))  # type: ignore[arg-type]
    return app


def _body(job: Job) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (_TYPES.get(name, str), ...) if field.is_required() else (_TYPES.get(name, str) | None, None)
        for name, field in job.inputs.model_fields.items()
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(job.name.title(), __config__=config, id=(str | int | None, None), **fields)


def _for_the_docs(body: type[BaseModel]) -> Callable[..., None]:
    """It describes a route, and is never reached: FastAPI would parse its body on the event loop."""

    def described(body: Any) -> None: ...

    described.__annotations__["body"] = body
    return described


def _handler(runner: Runner, body: type[BaseModel]) -> Callable[[Request], Awaitable[Response]]:
    async def handle(request: Request) -> Response:
        abandoned = threading.Event()
        gone = asyncio.ensure_future(request.receive())  # After the body, all that can come is the client's going.
        gone.add_done_callback(lambda _: abandoned.set())
        try:
            return await asyncio.wrap_future(in_thread(_response, runner, body, request.scope[BODY], abandoned))
        finally:
            gone.cancel()

    return handle


def _response(runner: Runner, body: type[BaseModel], sent: bytes, abandoned: threading.Event) -> Response:
    columns = _columns(sent, body)
    items = items_of([Row(columns)], runner.job.inputs)
    if fault := next((item.inputs for item in items if isinstance(item.inputs, RowError)), None):
        raise HTTPException(422, fault.message)
    try:
        results = runner.in_order(items, abandoned)
    except UsageError as error:  # The model's server is down, or its key is wrong.
        raise HTTPException(503, str(error)) from None
    status = next((_STATUSES.get(each.error.kind, 502) for each in results if each.error), 200)
    is_list = isinstance(columns.get("target"), list)
    return Response(to_json(results if is_list else results[0]), status, media_type="application/json")


def _columns(sent: bytes, body: type[BaseModel]) -> dict[str, Any]:
    try:
        given = json.loads(sent)
    except RecursionError:
        raise HTTPException(400, TOO_DEEP) from None
    except ValueError as error:
        raise HTTPException(422, f"The body is not JSON: {error}.") from None
    if not isinstance(given, dict):
        raise HTTPException(422, "The body must be a JSON object.")
    for name in body.model_fields:
        most = REQUEST_TARGETS if name == "target" else REQUEST_ITEMS
        if isinstance(given.get(name), list) and len(given[name]) > most:
            raise HTTPException(422, f"{name}: A request may have at most {most:,} of these.")
    if is_too_deep(given):
        raise HTTPException(422, TOO_DEEP)
    try:
        return body.model_validate(given).model_dump(exclude_unset=True)
    except ValidationError as error:  # Its own text repeats the input, however large or broken.
        problem = error.errors()[0]
        raise HTTPException(422, f"{[*problem['loc'], 'body'][0]!a}: {problem['msg']}.") from None
