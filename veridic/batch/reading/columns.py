"""Which of a row's own columns holds each of a job's fields."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from veridic.batch.rows import Row
from veridic.errors import UsageError
from veridic.inputs import Inputs

# RAGAS's names, new and old; DeepEval's; LLM-AggreFact's. Case, spaces and underscores do not count.
_ALIASES = {
    "question": ("userinput", "input"),
    "answer": ("response", "actualoutput", "claim"),
    "context": ("retrievedcontexts", "contexts", "retrievalcontext", "doc"),
    "reference": ("groundtruth", "groundtruths", "expectedoutput"),
    "label": ("veridiclabel",),
}
DEEPEVALS_CONTEXT = "retrievalcontext"  # Beside it, `context` is the ideal one, which the answer was not written from.
OUR_LABEL = "veridic_label"  # A table has it where the user's own `label` holds no verdicts.
_WINNERS = {DEEPEVALS_CONTEXT, "veridiclabel"}  # Over the field's own name.
_COMMON = ("id", "label", "reference")


@lru_cache(1024)
def plain(name: Hashable) -> str:
    return re.sub(r"[\s_\ufeff-]", "", str(name)).casefold()


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class Columns:
    """For rows of any of `kinds`. `chosen` is the user's --map, and `fixed` has values for all rows."""

    kinds: Sequence[type[Inputs]]
    chosen: Mapping[str, str] = field(default_factory=dict)
    fixed: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if unknown := [name for name in self.chosen if name not in self.fields]:
            raise UsageError(f"--map: there is no field {unknown[0]!r} here. Choose from: {', '.join(self.fields)}.")

    @cached_property
    def fields(self) -> list[str]:
        return [*dict.fromkeys(name for kind in self.kinds for name in kind.model_fields), *_COMMON]

    def holders(self, names: Iterable[Any]) -> dict[str, list[str]]:
        """The columns among `names` that could hold each field."""
        keys, taken, found = {name: plain(name) for name in names}, set(map(plain, self.chosen.values())), {}
        for each in self.fields:
            wanted = {plain(self.chosen[each])} if each in self.chosen else {each, *_ALIASES.get(each, ())} - taken
            if wanted & _WINNERS & set(keys.values()):
                wanted.discard(each)
            if holders := [name for name, key in keys.items() if key in wanted]:
                exact = self.chosen.get(each, each)  # Beside `id`, an `_id` is another column.
                found[each] = [name for name in holders if name == exact or keys[name] != keys.get(exact)]
        return found

    def lacking(self, names: Iterable[Any]) -> list[str]:
        """The fields without which no row of these columns can run."""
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

    def row(self, columns: Mapping[str, Any], line: int | None, holders: Mapping[str, list[str]] | None = None) -> Row:
        mapped: dict[str, str | None] = {name: None for name in self.chosen if name in columns}
        for name, own in (holders or self.holders(columns)).items():
            first, *others = [each for each in own if columns.get(each) not in (None, "", [])] or own[:1]
            if rival := next((each for each in others if _as_list(columns[each]) != _as_list(columns[first])), None):
                fault = f"{first!r} and {rival!r} disagree. Choose one with --map {name}=COLUMN."
                return Row(columns, line, fault)
            mapped[name] = first
        return Row(columns, line, mapped={name: own for name, own in mapped.items() if own != name}, fixed=self.fixed)
