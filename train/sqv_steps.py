"""Steps of `sqv` that code writes from answers and their quotes, for demos and for students."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from veridic.inputs import AnswerInputs
from veridic.signatures import distilling as say

_QUOTE_WORDS = 24  # Within a field's bound, at which a longer quote would be ended.


def sqv_step(row: AnswerInputs, quoted: Sequence[tuple[str, str]]) -> dict[str, str]:
    """From no answer, one, or two in conflict, each with its quote. The earlier in the context is the thesis."""
    context = "\n".join(passage.text for passage in row.context)
    parts = say.NOTHING_FOUND, say.DOUBT_OF_NOTHING, say.NOT_TOGETHER, say.NO_QUOTE, say.SILENT
    if found := sorted(quoted, key=lambda pair: context.find(pair[1])):
        (first, _), (last, quote) = found[0], found[-1]
        conclusion = (say.CLASH if len(found) > 1 else say.AGREE).format(first=first, last=last)
        parts = first, say.DOUBT, say.LAST.format(last=last), f'"{clipped(quote, last)}"', conclusion
    names = ("sub_question", "sub_answer", "counterfactual", "second_look", "evidence", "conclusion")
    return {name: " ".join(text.split()) for name, text in zip(names, (row.question, *parts), strict=True)}


def in_format(annotation: Any, steps: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The value of a `think` field of that type, whose format may be a reduced one."""
    (form,) = get_args(annotation)
    return [_filled(form, step) for step in steps]


def _filled(form: Any, step: Mapping[str, Any]) -> dict[str, Any]:
    step = {**step, "certainty": step.get("certainty") or f"{step.get('evidence')} {step.get('conclusion')}"}
    return {
        name: (step.get(name) or "") if field.annotation is str else _filled(field.annotation, step)
        for name, field in form.model_fields.items()
    }


def clipped(quote: str, phrase: str) -> str:
    """The words of `quote` around `phrase`."""
    words, found = quote.split(), re.search(re.escape(phrase), quote, re.IGNORECASE)
    end = len(quote[: found.end()].split()) if found else 0
    end = min(len(words), max(end + _QUOTE_WORDS // 3, _QUOTE_WORDS))
    return " ".join(words[max(0, end - _QUOTE_WORDS) : end])
