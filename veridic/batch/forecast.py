"""What a run would take, from the rows' lengths alone. No model is loaded, and no server is asked."""

from collections import Counter
from collections.abc import Iterable, Iterator

from veridic.batch.reading.columns import Columns
from veridic.batch.rows import Item
from veridic.errors import RowError
from veridic.jobs import Method
from veridic.models.engine import CONCURRENCY
from veridic.models.transports.hosted import is_hosted
from veridic.settings import Settings

_CHARACTERS_A_TOKEN = 4
_WORDING, _REPLY = 150, 80  # Tokens of a call beside its row's, and of a reply that reasons.
_READINGS = 2  # Of a usual row, at most.
_BY_READER = 1.3  # How many times `grounded` takes in a row's text.
# Tokens a second on two cores, without and with bf16 instructions: the reader, and the default chat model.
_READERS, _PROMPTS, _REPLIES = (150, 500), (30, 100), (10, 40)
_SERVER_SECONDS = (1, 5)  # A guess, for one call.


def forecast(items: Iterable[Item], columns: Columns, name: str, method: Method, settings: Settings) -> Iterator[str]:
    names, faults, rows, runnable, tokens = dict[str, None](), Counter[str](), 0, 0, 0
    for item in items:
        names.update(dict.fromkeys(item.row.columns))
        rows = item.position[0]
        if isinstance(item.inputs, RowError):
            faults[next(iter(faults), item.inputs.message)] += 1
        else:
            runnable, tokens = runnable + 1, tokens + len(item.inputs.model_dump_json()) // _CHARACTERS_A_TOKEN
    holders = columns.holders(names)
    yield from (f"{field}: the column {' or '.join(map(repr, own))}" for field, own in holders.items())
    yield from (f"{field}: {value!r}, for every row" for field, value in columns.fixed.items())
    if others := [name for name in names if not any(name in own for own in holders.values())]:
        yield f"Also kept: {', '.join(others)}"
    yield f"{rows:,} rows give {runnable + faults.total():,} results."
    yield from (f"{count:,} cannot be run. The first: {message}" for message, count in faults.items())
    yield _costs(name, method, settings, runnable, tokens)
    if settings.repair:
        rewrites = "" if method.uses_reader(settings) else ", and a call for each faulty sentence"
        yield f"To repair an answer takes about two more readings by the reader{rewrites}. They are not counted here."
    yield "Cached calls and finished rows would cost nothing. Nothing was run."


def _costs(name: str, method: Method, settings: Settings, results: int, tokens: int) -> str:
    calls = results * (min(method.calls, _READINGS) if method.uses_reader(settings) else method.calls)
    read, written = method.calls * tokens + calls * _WORDING, calls * (5 if name == "direct" else _REPLY)
    if method.uses_reader(settings):
        read, written, where = round(_BY_READER * tokens), 0, "on two cores"
        seconds = [read / rate for rate in _READERS]
    elif settings.base_url or is_hosted(str(settings.model)):
        at_once = min(settings.concurrency or CONCURRENCY, calls or 1)
        where = f"if a call takes {_SERVER_SECONDS[0]} to {_SERVER_SECONDS[1]} s and {at_once} run at once"
        seconds = [calls * each / at_once for each in _SERVER_SECONDS]
    else:
        where = "on two cores, for a model of the default one's size"
        seconds = [read / prompts + written / replies for prompts, replies in zip(_PROMPTS, _REPLIES, strict=True)]
    time = f"{_duration(min(seconds))} to {_duration(max(seconds))}"
    return f"{name}: about {calls:,} calls, {read:,} tokens in and {written:,} out; {time} {where}."


def _duration(seconds: float) -> str:
    unit, size = ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 120 else ("s", 1)
    return f"{max(1, round(seconds / size)):,} {unit}"
