"""The warnings and errors of many results, said in a few lines."""

from collections import Counter
from collections.abc import Iterable, Iterator

from veridic.types import Result

_MOST_WARNINGS, _KEPT_WARNINGS = 8, 1000


class Troubles:
    def __init__(self, results: Iterable[Result] = ()) -> None:
        self.total = 0
        self.errors: Counter[str] = Counter()
        self._first: dict[str, str] = {}
        self._warnings: Counter[str] = Counter()
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        self.total += 1
        has_room = len(self._warnings) < _KEPT_WARNINGS
        self._warnings.update(each for each in result.warnings if has_room or each in self._warnings)
        if result.error:
            self.errors[result.error.kind] += 1
            self._first.setdefault(result.error.kind, result.error.message)

    def troubles(self) -> Iterator[str]:
        """Each warning once, and the first error of each kind."""
        rows = " ({:,} of {:,})" if self.total > 1 else ""
        for warning, count in self._warnings.most_common(_MOST_WARNINGS):
            yield f"Warning{rows.format(count, self.total)}: {warning}"
        for kind, count in self.errors.most_common():
            yield f"Error, {kind}{rows.format(count, self.total)}: {self._first[kind]}"
