"""A route for each job, and two for their results. A request never names a path, an address or a model."""

import asyncio
import json
import threading
from collections.abc import Awaitable, Callable, Mapping
from functools import cache, partial
from importlib.metadata import version
from typing import Any, TypeVar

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
from veridic.review.comparing import Comparison, compare
from veridic.review.shares import Shares, shares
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


Body = TypeVar("Body", bound=BaseModel)
Respond = Callable[[Body, threading.Event], Response]


class Compare(BaseModel, extra="forbid"):
    before: list[Result]
    after: list[Result]
    by: str | None = None


class Count(BaseModel, extra="forbid"):
    results: list[Result]
    by: str | None = None


def app_of(runners: Mapping[str, Runner], token: str | None, most_waiting: int) -> FastAPI:
    app = FastAPI(title="Veridic", version=version("veridic"), redoc_url=None)
    app.add_middleware(Guard, token=token, most_waiting=most_waiting)
    documented = [Security(HTTPBearer(auto_error=False))] if token else []  # The guard checks it.

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "ok", "jobs": {name: runner.name for name, runner in runners.items()}}

    def add(name: str, body: type[Body], respond: Respond[Body], gives: Any) -> None:
        app.add_route(f"/{name}", _handler(body, respond), ["POST"], include_in_schema=False)
        route = {"response_model": gives, "responses": _REFUSALS, "dependencies": documented}
        app.post(f"/{name}", name=name, **route)(_for_the_docs(body))

    for name, runner in runners.items():
        add(name, _body(runner.job), partial(_judged, cache(partial(_with_repair, runner))), Result | list[Result])
    add("compare", Compare, lambda given, _: _json(compare(given.before, given.after, given.by)), Comparison)
    add("shares", Count, lambda given, _: _json(shares(given.results, given.by)), Shares)
    return app


def _with_repair(runner: Runner, repair: bool | None) -> Runner:
    if repair in (None, runner.settings.repair):
        return runner
    return Runner(runner.job, runner.given.model_copy(update={"repair": repair}))


def _body(job: Job) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (_TYPES.get(name, str), ...) if field.is_required() else (_TYPES.get(name, str) | None, None)
        for name, field in job.inputs.model_fields.items()
    }
    if "answer" in fields:
        fields["repair"] = (bool | None, None)
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(job.name.title(), __config__=config, id=(str | int | None, None), **fields)


def _for_the_docs(body: type[BaseModel]) -> Callable[..., None]:
    """It describes a route, and is never reached: FastAPI would parse its body on the event loop."""

    def described(body: Any) -> None: ...

    described.__annotations__["body"] = body
    return described


def _handler(body: type[Body], respond: Respond[Body]) -> Callable[[Request], Awaitable[Response]]:
    def work(sent: bytes, abandoned: threading.Event) -> Response:
        try:
            return respond(_parsed(sent, body), abandoned)
        except UsageError as error:
            raise HTTPException(422, str(error)) from None

    async def handle(request: Request) -> Response:
        abandoned = threading.Event()
        gone = asyncio.ensure_future(request.receive())  # After the body, all that can come is the client's going.
        gone.add_done_callback(lambda _: abandoned.set())
        try:
            return await asyncio.wrap_future(in_thread(work, request.scope[BODY], abandoned))
        finally:
            gone.cancel()

    return handle


def _judged(runner_for: Callable[[bool | None], Runner], given: BaseModel, abandoned: threading.Event) -> Response:
    columns = given.model_dump(exclude_unset=True)
    runner = runner_for(columns.pop("repair", None))
    items = items_of([Row(columns)], runner.job.inputs)
    if fault := next((item.inputs for item in items if isinstance(item.inputs, RowError)), None):
        raise HTTPException(422, fault.message)
    try:
        results = runner.in_order(items, abandoned)
    except UsageError as error:  # The model's server is down, or its key is wrong.
        raise HTTPException(503, str(error)) from None
    status = next((_STATUSES.get(each.error.kind, 502) for each in results if each.error), 200)
    is_list = isinstance(columns.get("target"), list)
    return _json(results if is_list else results[0], status)


def _json(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")


def _parsed(sent: bytes, body: type[Body]) -> Body:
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
        return body.model_validate(given)
    except ValidationError as error:  # Its own text repeats the input, however large or broken.
        problem = error.errors()[0]
        raise HTTPException(422, f"{[*problem['loc'], 'body'][0]!a}: {problem['msg']}.") from None
