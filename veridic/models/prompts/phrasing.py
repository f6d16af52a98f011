"""Asking for a lone label in words of its own. How it is asked decides whether a small model reads the row at all."""

import re
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import get_args

import dspy
from pydantic.fields import FieldInfo

from veridic.models.prompts.markup import without_markers

_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")


@dataclass(frozen=True)
class Phrasing:
    """`Annotated[Label, Phrasing(...)]`. Demos, results and DSPy's own adapters keep the labels' names."""

    request: str  # It ends the prompt, and may repeat an input as {{name}}.
    words: dict[str, str] = field(hash=False)  # What the model may say, and the label that each word means.

    @property
    def repeated(self) -> list[str]:
        return _PLACEHOLDER.findall(self.request)

    def filled(self, texts: Mapping[str, str]) -> str:
        return _PLACEHOLDER.sub(lambda mark: texts.get(mark[1], mark[0]), without_markers(self.request))

    def misfit(self, signature: type[dspy.Signature]) -> str | None:
        (label, *others), names = signature.output_fields.values(), self.repeated
        labels = get_args(label.annotation)
        if others or not labels or sorted(self.words.values()) != sorted(map(str, labels)):
            return "needs one word for each label of a stage that writes nothing else"
        meant = {name.casefold(): name for name in labels}
        if any(not word.isalpha() or meant.setdefault(word.casefold(), own) != own for word, own in self.words.items()):
            return "needs plain words that each mean one label"
        if len(names) > len(set(names) & signature.input_fields.keys()):
            return "may repeat only the stage's inputs, and each once"
        return None


def phrasing_of(fields: Mapping[str, FieldInfo]) -> Phrasing | None:
    return next((item for each in fields.values() for item in each.metadata if isinstance(item, Phrasing)), None)


def rephrased(signature: type[dspy.Signature], phrasing: Phrasing | None) -> type[dspy.Signature]:
    if phrasing == phrasing_of(signature.output_fields):
        return signature
    fields = deepcopy(signature.fields)
    (name,) = signature.output_fields
    fields[name].metadata = [phrasing] if phrasing else []
    changed: type[dspy.Signature] = dspy.Signature(fields, signature.instructions)
    return changed
