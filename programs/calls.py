"""How programs call their stages: one at a time, or several at once."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any, Literal

import dspy

from veridic.models.prompts.form import among
from veridic.models.prompts.markup import defused

MOST_AT_ONCE = 64  # Threads of one fan-out. A long context has thousands of windows.


def ask(
    stage: dspy.Predict, inputs: dict[str, Any], *, temperature: float | None = None, sample: int | None = None
) -> dspy.Prediction:
    """Call `stage`. Calls with different `sample` numbers are different requests to every cache.

    Inputs are cleared of DSPy's markers here, and not only in our adapter, since a program may run under any.
    """
    config: dict[str, Any] = {} if temperature is None else {"temperature": temperature}
    if sample is not None:
        lm = stage.lm or dspy.settings.lm  # Optimizers ask for fresh samples through the LM's own rollout id.
        config["rollout_id"] = f"{getattr(lm, 'kwargs', {}).get('rollout_id')}/{sample}"
    signature, marks = stage.signature, among(stage.signature.output_fields)
    given = {name: {defused(option): option for option in mark.options(inputs)} for name, mark in marks.items()}
    for name, options in given.items():
        if options:
            signature = signature.with_updated_fields(name, type_=Literal[tuple(options)])
    reply = stage(**defused(inputs), signature=signature, config=config)
    for name, options in given.items():  # The caller knows them as it gave them.
        reply[name] = options.get(reply[name], reply[name])
        if scores := reply.get("scores"):
            reply["scores"] = {options.get(option, option): score for option, score in scores.items()}
    return reply


def disown(replies: Iterable[dspy.Prediction]) -> None:
    """Take calls that the program overruled out of DSPy's trace, so that no optimizer makes demos of them."""
    overruled = set(map(id, replies))
    if overruled and (trace := dspy.settings.trace):
        trace[:] = [entry for entry in trace if id(entry[2]) not in overruled]


def in_thread(work: Callable[..., Any], *arguments: Any) -> Future[Any]:
    """Start `work` with this thread's context. The thread is a daemon, so that a hung server cannot block exit."""
    future: Future[Any] = Future()

    def run() -> None:
        try:
            future.set_result(work(*arguments))
        except BaseException as error:  # noqa: BLE001 - raised again by `future.result()`
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return future


def fan_out(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    """`work` on every item at once, with the results and DSPy's trace in the order of the items.

    A failure is raised only when all have ended: calls that are paid for reach the cache and the row's usage.
    """

    def traced(item: Any, trace: list[Any]) -> Any:
        with dspy.context(trace=trace):
            return work(item)

    branches: list[tuple[Any, list[Any]]] = [(item, []) for item in items]
    futures: list[Future[Any]] = []
    for item, trace in branches:
        if len(futures) >= MOST_AT_ONCE:
            futures[-MOST_AT_ONCE].exception()
        futures.append(in_thread(traced, item, trace))
    for future in futures:
        future.exception()
    if (outer := dspy.settings.trace) is not None and (most := dspy.settings.max_trace_size):
        outer.extend(entry for _, trace in branches for entry in trace)
        del outer[:-most]
    return [future.result() for future in futures]
