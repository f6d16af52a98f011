"""Where other tools' JSON files keep their rows and fields. Paths are JMESPath, such as `a.b[0]`."""

from collections.abc import Iterator, Mapping
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from veridic.batch.reading.columns import Columns
from veridic.batch.reading.conversations import exchange_in

# DeepEval's last run and its saved runs; promptfoo; Bedrock.
ROWS = ("testRunData.testCases", "testCases", "results.results", "conversationTurns")
# For each field, the columns that a row may gain, and their paths. `columns.py` knows them by these names.
FIELDS = {
    "question": {"prompt.text": "join(' ', prompt.content[].text)"},
    "answer": {"response.output": "response.output", "output.text": "output.text", "outputs.output": "outputs.output"},
    "context": {"output.passages": "output.retrievedPassages.retrievalResults[].content.text"},
    "reference": {"referenceResponses.text": "referenceResponses[].content[].text"},
}
# Objects whose keys are columns: promptfoo's, LangSmith's, and a chat log's last exchange.
_GROUPS = ("vars", "inputs", "outputs")
_MESSAGES = "messages || conversation.messages"


def at(path: str, record: Any) -> Any:
    """None where the path leads nowhere, or is no path."""
    try:
        return jmespath.search(path, record)
    except JMESPathError:
        return None


def rows_in(record: Mapping[str, Any], columns: Columns) -> list[Any] | None:
    """The rows inside `record`, if it is a wrapper around rows and not a row itself."""
    paths = [columns.rows_at] if columns.rows_at else ROWS if columns.lacking(record) else ()
    return next((found for path in paths if isinstance(found := at(path, record), list)), None)


def flattened(record: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """`record`, plus a column for each nested field that --map or a known layout finds."""
    holders = columns.holders(record)
    found = {path: at(path, record) for field, path in columns.chosen.items() if field not in holders}
    if any(isinstance(value, dict) for value in record.values()) or "messages" in record:
        # A column that holds an object does not count: promptfoo's answer is inside its `response`.
        held = {
            field for field, names in holders.items() if field == "context" or not isinstance(record[names[0]], dict)
        }
        for field, name, value in _nested(record, columns):
            if value is not None and field in columns.fields and field not in {*held, *columns.chosen}:
                found[name] = value
                held.add(field)
    return record | {name: value for name, value in found.items() if value is not None}


def _nested(record: dict[str, Any], columns: Columns) -> Iterator[tuple[str, str, Any]]:
    for field, paths in FIELDS.items():
        yield from ((field, name, at(path, record)) for name, path in paths.items())
    groups = {name: record.get(name) for name in _GROUPS} | {"messages": exchange_in(at(_MESSAGES, record))}
    for name, group in groups.items():
        if isinstance(group, dict):
            for field, (key, *_) in columns.holders(group).items():
                yield field, f"{name}.{key}", [] if field == "context" and group[key] is None else group[key]
