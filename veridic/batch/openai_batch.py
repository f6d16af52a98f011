"""A one-call program's requests for a file of rows, as OpenAI's Batch API takes them."""

import json
import logging
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

import dspy
from dspy.adapters.base import prompt_to_openai_messages

from veridic.batch.rows import Item
from veridic.errors import RowError, UsageError
from veridic.models.prompts.adapter import CompactAdapter, SignatureType

log = logging.getLogger(__name__)

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000  # In one file.


class _Asked(Exception):
    def __init__(self, body: dict[str, Any]) -> None:
        self.body = body


class _Listening(CompactAdapter):
    """Ends a program at its first call, so that a request cannot drift from what the program sends."""

    def __call__(
        self, lm: Any, lm_kwargs: dict[str, Any], signature: SignatureType, demos: Any, inputs: Any
    ) -> NoReturn:
        messages = prompt_to_openai_messages(self.format(signature, demos, inputs))
        raise _Asked({"messages": messages, "temperature": lm_kwargs.get("temperature") or 0.0})


def request_files(
    program: dspy.Module, items: Iterable[Item], model: str, sampling: Mapping[str, Any]
) -> dict[str, str]:
    """Each file's name and text."""
    files, size = [list[str]()], 0
    for line in _requests(program, items, model, sampling):
        size += (length := len(line.encode()) + 1)
        if len(files[-1]) == MOST_REQUESTS or size > MOST_BYTES:
            files, size = [*files, []], length
        files[-1].append(line)
    if not files[0]:
        raise UsageError("No row needs a model, so there is no request to write.")
    return {f"requests{f'-{n}' * (n > 1)}.jsonl": "\n".join(lines) for n, lines in enumerate(files, 1)}


def _requests(program: dspy.Module, items: Iterable[Item], model: str, sampling: Mapping[str, Any]) -> Iterator[str]:
    limits = {"max_completion_tokens" if name == "max_tokens" else name: value for name, value in sampling.items()}
    with dspy.context(lm=dspy.BaseLM("unused"), adapter=_Listening()):
        for item in items:
            if isinstance(item.inputs, RowError):
                raise UsageError(f"Row {item.position[0]} cannot be sent. {item.inputs}")
            row, target = item.position
            try:
                verdict = program(**dict(item.inputs)).verdict
            except _Asked as asked:
                address = {"custom_id": f"row-{row}" + f"-target-{target + 1}" * bool(target), "method": "POST"}
                body = {"model": model, **asked.body, **limits}
                yield json.dumps({**address, "url": "/v1/chat/completions", "body": body}, ensure_ascii=False)
            else:
                log.warning("Row %d has an empty context. It is %s, and gets no request.", row, verdict)
