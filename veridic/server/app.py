"""A route for each job. A request holds a row's inputs and nothing else: never a path, an address or a model."""

import asyncio
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response, Security
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, create_model

from veridic.batch.results import to_json
from veridic.batch.rows import Item, Row, items_of
from veridic.batch.runner import Runner
from veridic.errors import RowError, UsageError
from veridic.jobs import Job
from veridic.limits import REQUEST_TARGETS, TOO_DEEP, is_too_deep
from veridic.programs.calls import in_thread
from veridic.server.guard import Guard, refusal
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

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]  # FastAPI's own reply repeats the input, however large or broken.
        return refusal(422, f"{problem['loc'][:2][-1]}: {problem['msg']}.")

    for name, runner in runners.items():
        route = {"response_model": Result | list[Result], "responses": _REFUSALS, "dependencies": documented}
        app.post(f"/{name}", name=name, **route)(_handler(runner))  # type: ignore[arg-type]
    return app


def _body(job: Job) -> type[BaseModel]:
    fields: dict[str, Any] = {
        name: (_TYPES.get(name, str), ...) if field.is_required() else (_TYPES.get(name, str) | None, None)
        for name, field in job.inputs.model_fields.items()
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
    return create_model(job.name.title(), __config__=config, id=(str | int | None, None), **fields)


def _handler(runner: Runner) -> Any:
    async def handle(body: Any) -> Response:
        columns = body.model_dump(exclude_unset=True)
        results = await asyncio.wrap_future(in_thread(_results, runner, _items(columns, runner.job)))
        status = next((_STATUSES.get(each.error.kind, 502) for each in results if each.error), 200)
        is_list = isinstance(columns.get("target"), list)
        return Response(to_json(results if is_list else results[0]), status, media_type="application/json")

    handle.__annotations__["body"] = _body(runner.job)
    return handle


def _items(columns: dict[str, Any], job: Job) -> list[Item]:
    if is_too_deep(columns):
        raise HTTPException(422, TOO_DEEP)
    if len(job.inputs.split(columns)) > REQUEST_TARGETS:
        raise HTTPException(422, f"A request may have at most {REQUEST_TARGETS} targets.")
    items = items_of([Row(columns)], job.inputs)
    if fault := next((item.inputs for item in items if isinstance(item.inputs, RowError)), None):
        raise HTTPException(422, fault.message)
    return items


def _results(runner: Runner, items: list[Item]) -> list[Result]:
    try:
        return runner.in_order(items)
    except UsageError as error:  # The model's server is down, or its key is wrong.
        raise HTTPException(503, str(error)) from None
