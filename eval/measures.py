"""The metrics that need more of a result than its verdict: its probabilities, trace and cost."""

import random
from collections.abc import Callable, Sequence

import numpy as np

from veridic.eval.grading import outcomes_of
from veridic.inputs import passages_of
from veridic.metrics.calibration import calibration_error
from veridic.metrics.intervals import Indexes, Statistic, mean, rate
from veridic.metrics.trajectory import Judge, contradicts_input, contradicts_itself
from veridic.types import Result

Results = Sequence[Result]
Measure = Callable[[Results], Statistic | None]

JUDGED_ROWS = 200


def _calibration(results: Results, probabilities: Sequence[float | None]) -> Statistic | None:
    return calibration_error(probabilities, outcomes_of(results).right)


def _confidence_calibration(results: Results) -> Statistic | None:
    return _calibration(results, [result.confidence for result in results])


def _score_calibration(results: Results) -> Statistic | None:
    if any(result.confidence is not None for result in results):
        return None
    return _calibration(results, [(result.scores or {}).get(result.verdict or "") for result in results])


def _format_ratio(results: Results) -> Statistic | None:
    if all(result.well_formed is None for result in results):
        return None
    # A reply that could not be read at all is the worst formed; leaving it out would flatter the ratio.
    return rate(
        [False if result.error and result.error.reply is not None else result.well_formed for result in results]
    )


def _mean_of(value: Callable[[Result], float | None]) -> Measure:
    return lambda results: mean([value(result) for result in results])


def _token_efficiency(result: Result) -> float | None:
    return 1 / result.usage.output_tokens if result.usage.output_tokens and not result.error else None


def _accuracy_of(stage: str) -> Measure:
    """Of an earlier stage's stance, to show which stage wins or loses rows."""

    def is_right(result: Result) -> bool | None:
        step = next((step for step in result.steps if step.stage == stage), None)
        return None if step is None else step.model_dump()["stance"] == result.input["label"]

    return lambda results: rate([is_right(result) for result in results])


def _found_background(result: Result) -> bool | None:
    checks = [step.model_dump() for step in result.steps if step.stage == "verification"]
    return any(check["passages"] for check in checks) if checks else None


MEASURES: dict[str, Measure] = {
    "error_rate": lambda results: rate([result.error is not None for result in results]),
    "calibration_error": _confidence_calibration,
    "score_calibration_error": _score_calibration,
    "format_ratio": _format_ratio,
    "first_stance_accuracy": _accuracy_of("baseline"),
    "revised_stance_accuracy": _accuracy_of("revision"),
    "background_rate": lambda results: rate([_found_background(result) for result in results]),
    "group_entropy": _mean_of(lambda result: result.entropy.value if result.entropy else None),
    "token_efficiency": _mean_of(_token_efficiency),
    "calls_per_row": _mean_of(lambda result: result.usage.calls),
    "input_tokens_per_row": _mean_of(lambda result: result.usage.input_tokens),
    "output_tokens_per_row": _mean_of(lambda result: result.usage.output_tokens),
    "seconds_per_row": _mean_of(lambda result: result.usage.seconds),
}
TRAJECTORY_RATES = ("input_trajectory_hallucination", "intra_trajectory_hallucination")


def trajectory_rates(
    results: Results, rows: Indexes, evidence: str, judge: Judge, seed: int
) -> tuple[dict[str, Statistic | None], list[str]]:
    """The two rates on a seeded sample of the rows that make statements, and what a reader should know of them."""
    traces = {position: trace for position, result in enumerate(results) if (trace := _trace(result))}
    if not traces:
        return {}, ["No step makes a statement, so there are no trajectory rates."]
    stating = {rows[position] for position in traces}
    # Shuffling all rows, not those with statements, gives different systems the same sample as far as possible.
    order = random.Random(seed).sample(range(rows.max() + 1), rows.max() + 1)
    chosen = set([row for row in order if row in stating][:JUDGED_ROWS])
    found = np.full((len(results), 2), np.nan)
    judged = [position for position in traces if rows[position] in chosen]
    for position in judged:
        passages = [passage.text for passage in passages_of(results[position].input.get(evidence) or [])]
        trace = traces[position]
        found[position] = contradicts_input(trace, passages, judge), contradicts_itself(trace, judge)
    notes = [f"The trajectory rates are the judgement of {judge.name}, on the short texts nearest each statement."]
    if len(chosen) < len(stating):
        notes.append(f"They rest on a random {len(chosen)} of the {len(stating):,} rows that make statements.")
    if unread := int(np.isnan(found[judged]).any(axis=1).sum()):
        notes.append(f"Results left out of a trajectory rate for a sentence too long for the judge: {unread}.")
    return {name: rate(column) for name, column in zip(TRAJECTORY_RATES, found.T, strict=True)}, notes


def _trace(result: Result) -> list[list[str]]:
    steps = [step.model_dump().get("statements") or [] for step in result.steps]
    return [made for statements in steps if (made := [statement for statement in statements if statement.strip()])]
