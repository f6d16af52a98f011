"""Which of a row's own columns holds each of a job's fields."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from veridic.batch.rows import Row
from veridic.errors import UsageError
from veridic.inputs import Inputs

# The names that RAGAS, DeepEval, LLM-AggreFact and Azure give our fields. Case, spaces and underscores are ignored.
# `layouts.py` makes those with a dot, from nested objects.
_ALIASES = {
    "question": ("userinput", "input", "query", "prompt.text"),
    "answer": ("response", "actualoutput", "claim", "response.output", "output.text", "outputs.output"),
    "context": ("retrievedcontexts", "contexts", "retrievalcontext", "doc", "output.passages"),
    "reference": ("groundtruth", "groundtruths", "expectedoutput", "referenceresponses.text"),
    "label": ("veridiclabel",),
}
_GROUP = re.compile(r"^(?:vars|inputs|outputs|messages)\.(?!output$)")
DEEPEVALS_CONTEXT = "retrievalcontext"  # What was retrieved. DeepEval's `context` is what should have been.
OUR_LABEL = "veridic_label"  # Our tables use it if the user's own `label` column holds something else.
_WINNERS = {DEEPEVALS_CONTEXT, "veridiclabel", "response.output"}  # These win over a field's other names.
_YIELDING = {"query"}  # It loses to any other name: beside a `question`, it is the retriever's query.
ROWS = "rows"  # The key in --map for the path to a JSON file's rows.
_COMMON = ("id", "label", "reference")

Holders = Mapping[str, Sequence[str]]


@lru_cache(1024)
def plain(name: Hashable) -> str:
    return re.sub(r"[\s_\ufeff-]", "", str(name)).casefold()


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Columns:
    """Finds the fields of any of `kinds` in a row. `mapping` is --map, and `fixed` has values for all rows."""

    kinds: Sequence[type[Inputs]]
    mapping: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.chosen if name not in self.fields]:
            raise UsageError(f"--map: there is no field {unknown[0]!r} here. Choose from: {', '.join(self.fields)}.")

    @cached_property
    def chosen(self) -> dict[str, str]:
        """For each field that the user named, a column or a path."""
        return {name: column for name, column in self.mapping.items() if name != ROWS}

    @property
    def rows_at(self) -> str | None:
        return self.mapping.get(ROWS)

    @cached_property
    def fields(self) -> list[str]:
        return [*dict.fromkeys(name for kind in self.kinds for name in kind.model_fields), *_COMMON]

    def holders(self, names: Iterable[Any]) -> Holders:
        """For each field, the columns among `names` that could hold it, with the preferred one first."""
        return _holders(tuple(self.fields), tuple(self.chosen.items()), tuple(names))

    def lacking(self, names: Iterable[Any]) -> list[str]:
        """The required fields that none of the columns `names` holds."""
        present = {*self.holders(names), *self.fixed}
        missing = ([name for name in [*kind.required(), *self.chosen] if name not in present] for kind in self.kinds)
        fewest = min(missing, key=len)
        return list(dict.fromkeys(fewest))

    def require(self, names: Sequence[Any], where: object) -> None:
        if missing := self.lacking(names):
            first, listed = missing[0], ", ".join(str(name)[:40] for name in names[:30])
            if first in self.chosen:
                raise UsageError(f"--map: {where} has no column {self.chosen[first]!r}. It has: {listed}.")
            fix = f"Name it with --map {first}=COLUMN" + ", or give --target" * (first == "target")
            raise UsageError(f"{where} has no column for {first!r}. It has: {listed}. {fix}.")

    def row(self, columns: Mapping[str, Any], line: int | None) -> Row:
        """The row, with the column chosen for each field. Two columns that disagree about a field are a fault."""
        mapped: dict[str, str | None] = {name: None for name in self.chosen if name in columns}
        for name, own in self.holders(columns).items():
            # DeepEval writes a null where nothing was recorded, and an empty list where nothing was retrieved.
            if plain(own[0]) in _WINNERS and (name != "context" or columns.get(own[0]) not in (None, "")):
                own = own[:1]
            first, *others = [each for each in own if columns.get(each) not in (None, "", [])] or own[:1]
            if rival := next((each for each in others if _as_list(columns[each]) != _as_list(columns[first])), None):
                fault = f"{first!r} and {rival!r} disagree. Choose one with --map {name}=COLUMN."
                return Row(columns, line, fault)
            mapped[name] = first
        return Row(columns, line, mapped={name: own for name, own in mapped.items() if own != name}, fixed=self.fixed)


@lru_cache(64)  # A file's rows have the same few sets of columns.
def _holders(fields: tuple[str, ...], mapping: tuple[tuple[str, str], ...], names: tuple[Any, ...]) -> Holders:
    chosen, keys, found = dict(mapping), {name: plain(name) for name in names}, {}
    taken = set(map(plain, chosen.values()))
    for each in fields:
        wanted = {plain(chosen[each])} if each in chosen else {each, *_ALIASES.get(each, ())} - taken
        holders = [name for name, key in keys.items() if key in wanted]
        if not holders and each not in chosen:
            holders = [name for name, key in keys.items() if key not in taken and _GROUP.sub("", key) in wanted]
        if holders := [name for name in holders if keys[name] not in _YIELDING] or holders:
            exact = chosen.get(each, each)  # If a row has both `id` and `_id`, only `id` is the id.
            own = (name for name in holders if name == exact or keys[name] != keys.get(exact))
            found[each] = sorted(own, key=lambda name: keys[name] not in _WINNERS)
    return found
