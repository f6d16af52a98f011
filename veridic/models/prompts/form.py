"""The shape of a reply, as data: the prompt shows it, the embedded engine enforces it, and the parser reads it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, Field, TypeAdapter
from pydantic.fields import FieldInfo

from veridic.models.prompts.phrasing import phrasing_of


@dataclass(frozen=True)
class Bound:
    """How much a model may write in a field under constrained decoding: `Annotated[str, Bound(tokens=40)]`."""

    tokens: int | None = None
    items: int = 8
    one_line: bool = False
    bare_words: int | None = None  # A longer reply without the field's tags is prose, not the field.


@dataclass(frozen=True)
class Among:
    """Makes a text field a label whenever the input `field` lists options. `also` are then allowed beside them."""

    field: str
    also: tuple[str, ...] = ()

    def options(self, inputs: Mapping[str, Any]) -> list[str]:
        return list(dict.fromkeys([*inputs[self.field], *self.also])) if inputs.get(self.field) else []


def among(fields: Mapping[str, FieldInfo]) -> dict[str, Among]:
    return {name: item for name, field in fields.items() for item in field.metadata if isinstance(item, Among)}


class Slot(BaseModel):
    """One field of a reply. A `group` holds its `parts` once; a `list` repeats them."""

    name: str
    kind: Literal["text", "label", "json", "group", "list"]
    bound: Bound = Bound()
    required: bool = True
    hint: str = ""
    options: list[str] = Field(default_factory=list)
    labels: dict[str, str] = Field(default_factory=dict, repr=False, exclude=True)  # Of options that stand for others.
    given: bool = False  # Whether the options are a row's own, and so can be any text.
    json_schema: dict[str, Any] = Field(default_factory=dict)
    parts: list["Slot"] = Field(default_factory=list)

    @property
    def tag(self) -> str:
        return tag_of(self.name)

    @property
    def meanings(self) -> dict[str, str]:
        """All that a reply may say for a label, and the label that it means."""
        return {label: label for label in self.labels.values() or self.options} | self.labels


ITEM = "item"  # The only part of a list whose elements have no fields of their own.


def tag_of(name: str) -> str:
    return name.replace("_", "-")


def form_of(fields: Mapping[str, FieldInfo]) -> list[Slot]:
    """The slots of a signature's output fields, or of a pydantic model's."""
    return [_slot(name, field) for name, field in fields.items()]


def _slot(name: str, field: FieldInfo) -> Slot:
    kind: Any = field.annotation
    extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    hint = str(extra.get("desc") or field.description or "")
    common: dict[str, Any] = {
        "name": name,
        "bound": next((item for item in field.metadata if isinstance(item, Bound)), Bound()),
        "required": field.is_required(),
        "hint": "" if hint == f"${{{name}}}" else hint,  # DSPy's stand-in for a missing description.
    }
    if kind is str or _is_textual(kind):
        return Slot(kind="text", **common)
    if phrasing := phrasing_of({name: field}):
        return Slot(kind="label", options=list(phrasing.words), labels=phrasing.words, **common)
    if get_origin(kind) is Literal and all(isinstance(option, str) for option in get_args(kind)):
        return Slot(kind="label", options=list(get_args(kind)), **common)
    if get_origin(kind) is list:
        item = _slot(ITEM, FieldInfo.from_annotation(get_args(kind)[0]))
        return Slot(kind="list", parts=item.parts if item.kind == "group" else [item], **common)
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return Slot(kind="group", parts=form_of(kind.model_fields), **common)
    return Slot(kind="json", json_schema=TypeAdapter(kind).json_schema(), **common)


def _is_textual(kind: Any) -> bool:
    from dspy import Reasoning

    return kind is Reasoning


def is_bare(form: list[Slot]) -> bool:
    """A lone label is written without tags."""
    return len(form) == 1 and form[0].kind == "label"


def walk(form: Iterable[Slot]) -> Iterator[Slot]:
    for slot in form:
        yield slot
        yield from walk(slot.parts)
