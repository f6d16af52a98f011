"""Voting over sampled paths. A path that fails casts no vote, and never counts for a side."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import dspy

from veridic.errors import RowError
from veridic.models.faults import ROW_FAULTS, as_row_error
from veridic.programs.calls import disown, fan_out
from veridic.types import Failure, Step


class Vote(Step):
    """Ends a path. The steps before it, back to the last vote, are that path's."""

    stage: str = "vote"
    path: int
    temperature: float | None
    verdict: str | None = None
    answer: str | None = None
    scores: dict[str, float] | None = None
    error: Failure | None = None


@dataclass
class Poll:
    """The paths run so far: each one's prediction, or its failure."""

    temperatures: Sequence[float | None]
    paths: list[dspy.Prediction | RowError]
    replies: dict[int, list[dspy.Prediction]] = field(default_factory=dict)  # Of each path's calls, by its number.

    @property
    def cast(self) -> list[dspy.Prediction]:
        return [path for path in self.paths if not isinstance(path, RowError)]

    @property
    def failures(self) -> list[RowError]:
        return [path for path in self.paths if isinstance(path, RowError)]

    def counts(self) -> Counter[str]:
        return Counter(path.verdict for path in self.cast)

    def majority(self, tie: str) -> str:
        """The verdict of more than half the votes requested; `tie` if all were cast and none has that."""
        winners = [verdict for verdict, count in self.counts().items() if 2 * count > len(self.temperatures)]
        if self.failures and not winners:
            raise self._undecided()
        verdict = winners[0] if winners else tie
        self._disown_all_but(lambda path: path.verdict == verdict)
        return verdict

    def plurality(self, key: Callable[[dspy.Prediction], Hashable]) -> dspy.Prediction:
        """The first path with the commonest key. Raises if the failed paths could have changed that."""
        ranked = Counter(map(key, self.cast)).most_common(2)
        lead = sum(count * sign for (_, count), sign in zip(ranked, (1, -1), strict=False))
        if self.failures and lead <= len(self.failures):
            raise self._undecided()
        self._disown_all_but(lambda path: key(path) == ranked[0][0])
        return next(path for path in self.cast if key(path) == ranked[0][0])

    def record(self, verdicts: Sequence[str]) -> dict[str, Any]:
        """The `scores`, `steps` and `warnings` of a result."""
        steps: list[Step] = []
        for number, (temperature, path) in enumerate(zip(self.temperatures, self.paths, strict=False), 1):
            if isinstance(path, RowError):
                steps.append(Vote(path=number, temperature=temperature, error=path.as_failure()))
            else:
                cast = {"verdict": path.verdict, "answer": path.answer, "scores": path.get("scores")}
                steps += [*path.steps, Vote(path=number, temperature=temperature, **cast)]
        counts = self.counts()
        scores = {verdict: counts[verdict] / counts.total() for verdict in verdicts}
        return {"scores": scores, "steps": steps, "warnings": [self._losses()] if self.failures else []}

    def _disown_all_but(self, won: Callable[[dspy.Prediction], bool]) -> None:
        lost = [number for number, path in enumerate(self.paths) if isinstance(path, RowError) or not won(path)]
        disown(reply for number in lost for reply in self.replies.get(number, []))

    def _losses(self) -> str:
        return f"{len(self.failures)} of {len(self.temperatures)} votes failed. The first: {self.failures[0].message}"

    def _undecided(self) -> RowError:
        first = self.failures[0]
        return (
            RowError("no_majority", f"The votes decide nothing: {self._losses()}", first.reply) if self.cast else first
        )


Path = Callable[[int, float | None], dspy.Prediction]


def poll(path: Path, temperatures: Sequence[float | None], stop_early: bool = False) -> Poll:
    """Run `path(number, temperature)` for each temperature at once; with `stop_early`, only up to a majority."""

    def attempt(number: int) -> dspy.Prediction | RowError:
        try:
            return path(number, temperatures[number])
        except ROW_FAULTS as error:
            return as_row_error(error)
        finally:
            result.replies[number] = [reply for _, _, reply in dspy.settings.trace]

    result = Poll(temperatures, [])
    while left := range(len(result.paths), len(temperatures)):
        short = len(temperatures) // 2 + 1 - max(result.counts().values(), default=0)
        if short <= 0:
            break
        result.paths += fan_out(attempt, left[:short] if stop_early else left)
    return result
