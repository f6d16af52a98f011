"""The optimizers, each with the most calls that it can take."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dspy
from dspy.teleprompt.gepa.instruction_proposal import InstructionProposer

from veridic.batch.runner import Runner
from veridic.models.faults import ROW_FAULTS, as_row_error
from veridic.models.prompts.adapter import CompactAdapter
from veridic.programs.calibration import calibration_of, signals_of, uncalibrated
from veridic.train.calibrating import fit_to
from veridic.train.compile.demos import Pool
from veridic.train.compile.rows import Labelled, in_turn
from veridic.train.compile.search import Search, Sizes

_SHOWN_ROWS = 3  # To the model that writes instructions, at once.
_SIMBA_SAMPLES = 3


def _examples(rows: list[Labelled]) -> list[dspy.Example]:
    return [row.example for row in rows]


def _one_set(search: Search, pool: Pool) -> dspy.Module:
    """One set of demos. It is scored only if the plan has validation rows, which it has where it can calibrate."""
    program = search.selector.drawn(search.program, pool, search.seed)
    return search.best_of([program]) if search.validation else program


def _labeled(search: Search) -> dspy.Module:
    return _one_set(search, search.labelled())


def _bootstrap(search: Search) -> dspy.Module:
    return _one_set(search, search.bootstrapped())


def calibrate(runner: Runner, rows: Sequence[Labelled], seed: int) -> dspy.Module:
    """The optimizer that changes no prompt. It runs each row once, and fits the calibration to the results."""
    program = uncalibrated(runner.program)
    calibration = calibration_of(program)
    assert calibration is not None  # The plan has checked that.
    results = runner.using(program, runner.lm).in_order(row.item for row in rows)
    golds = (row.example.toDict() for row in sorted(rows, key=lambda row: row.item.position))
    read = [(gold, signals_of(dspy.Prediction(**dict(each)))) for gold, each in zip(golds, results, strict=True)]
    calibration.fit = fit_to(calibration, read, runner.job.decision, seed).fit
    return program


def _candidates(search: Search, count: int) -> list[dspy.Module]:
    """Sets of demos that each show every verdict. DSPy's own searches draw at random, and so lose the rare ones."""
    pool = search.varied()
    return [search.selector.drawn(search.program, pool, search.seed + n, shuffle=n > 0) for n in range(count)]


def _random_search(search: Search) -> dspy.Module:
    return search.best_of(_candidates(search, search.sizes.candidates))


def _random_search_cost(sizes: Sizes, stages: int) -> tuple[int, int]:
    return (sizes.candidates + 1) * sizes.validation, 0


class _Mipro(dspy.MIPROv2):
    """MIPROv2 over our sets of demos, and by our ranking."""

    sets: list[dspy.Module]
    search: Search

    def _optimize_prompt_parameters(self, program: Any, instructions: Any, demos: Any, _: Any, *more: Any) -> Any:
        def evaluate(candidate: dspy.Module, **_: Any) -> dspy.Prediction:
            return dspy.Prediction(score=100 * self.search.ranking.rate(candidate).score)

        return super()._optimize_prompt_parameters(program, instructions, demos, evaluate, *more)

    def _bootstrap_fewshot_examples(self, program: dspy.Module, *_: Any, **__: Any) -> dict[int, list[Any]]:
        return {
            number: [
                [dspy.Example(augmented=True, **demo) for demo in each.predictors()[number].demos] for each in self.sets
            ]
            for number in range(len(program.predictors()))
        }

    def _propose_instructions(self, program: dspy.Module, *arguments: Any, **options: Any) -> dict[int, list[str]]:
        try:
            return dict(super()._propose_instructions(program, *arguments, **options))
        except ROW_FAULTS as error:
            cause = as_row_error(error)
            self.search.notes.append(f"No instructions were proposed, so only demos were searched. {cause}")
            return {number: [stage.signature.instructions] for number, stage in enumerate(program.predictors())}


def _proposals(sizes: Sizes) -> int:
    return max(2, sizes.candidates // 2)


def _mipro(search: Search) -> dspy.Module:
    optimizer = _Mipro(
        search.metric,
        prompt_model=search.reflector,
        auto=None,
        num_candidates=_proposals(search.sizes),
        num_threads=search.threads,
        seed=search.seed,
        track_stats=False,
    )
    optimizer.sets, optimizer.search = _candidates(search, _proposals(search.sizes)), search
    compiled = optimizer.compile(
        optimizer.sets[0],
        trainset=_examples(in_turn(search.teaching)[: 2 * _SHOWN_ROWS]),  # Only to describe the data.
        valset=_examples(search.validation),
        num_trials=search.sizes.candidates,
        minibatch=False,
        view_data_batch_size=_SHOWN_ROWS,
        program_aware_proposer=False,  # A method's source says little that its instructions do not.
    )
    return search.best_of([compiled])


def _gepa_rows(sizes: Sizes) -> int:
    return (sizes.candidates // 2 + 1) * (sizes.validation + 4 * _SHOWN_ROWS)


def _gepa(search: Search) -> dspy.Module:
    pool = search.bootstrapped()
    optimizer = dspy.GEPA(
        search.metric,
        max_metric_calls=_gepa_rows(search.sizes),
        reflection_lm=search.reflector,
        reflection_minibatch_size=_SHOWN_ROWS,
        instruction_proposer=InstructionProposer(adapter=CompactAdapter()),
        num_threads=search.threads,
        seed=search.seed,
    )
    start = search.selector.drawn(search.program, pool, search.seed)
    teaching = in_turn(search.teaching)[: max(2 * search.sizes.validation, _SHOWN_ROWS)]
    compiled = optimizer.compile(start, trainset=_examples(teaching), valset=_examples(search.validation))
    return search.best_of([search.selector.settled(compiled, pool)])


def _simba_steps(sizes: Sizes) -> tuple[int, int]:
    """The number of steps, and the rows in each."""
    return max(1, sizes.candidates // 2), max(2, sizes.validation // 4)


def _simba(search: Search) -> dspy.Module:
    def metric(gold: dspy.Example, pred: dspy.Prediction | None) -> dspy.Prediction:
        # SIMBA makes a demo of the best try at a row, so one that must not be a demo gets no partial score.
        grade = search.metric.grade(gold, pred)
        passes = pred is not None and pred.well_formed is not False and grade.score >= search.metric.passing
        return dspy.Prediction(score=grade.score * passes, feedback=" ".join(fault.message for fault in grade.faults))

    pool, (steps, batch) = search.bootstrapped(), _simba_steps(search.sizes)
    optimizer = dspy.SIMBA(
        metric=metric,
        bsize=batch,
        num_candidates=_SIMBA_SAMPLES,
        max_steps=steps,
        max_demos=search.selector.count,
        prompt_model=search.reflector,
        teacher_settings={"lm": search.teacher} if search.teacher else None,
        demo_input_field_maxlen=0,  # It would cut a demo's context, and keep its verdict.
        num_threads=search.threads,
    )
    start = search.selector.drawn(search.program, pool, search.seed)
    compiled = optimizer.compile(start, trainset=_examples(search.validation), seed=search.seed)
    return search.best_of([search.selector.settled(compiled, pool)])


def _simba_cost(sizes: Sizes, stages: int) -> tuple[int, int]:
    steps, batch = _simba_steps(sizes)
    finalists = min(steps, _SIMBA_SAMPLES) + 1
    in_a_step = batch * _SIMBA_SAMPLES + batch * min(batch, _SIMBA_SAMPLES + 1)
    return steps * in_a_step + (finalists + 2) * sizes.validation, steps * batch


def _gepa_cost(sizes: Sizes, stages: int) -> tuple[int, int]:
    """It stops only between rounds, and asks a second time for a reflection that fails."""
    rows = _gepa_rows(sizes)
    return rows + 2 * _SHOWN_ROWS + 3 * sizes.validation, 2 * ((rows - sizes.validation) // _SHOWN_ROWS + 1)


@dataclass(frozen=True)
class Optimizer:
    """What the plan needs to know of an optimizer.

    `cost` takes the sizes and the number of stages. It gives the most rows that the optimizer runs, apart from those
    that find demos, and the most calls that it makes to write instructions.
    `prompts` gives the most prompts that it tries. Measuring the model's label bias costs calls for each.
    """

    run: Callable[[Search], dspy.Module] | None  # None for `calibrate`, which is no search.
    cost: Callable[[Sizes, int], tuple[int, int]] = lambda sizes, stages: (2 * sizes.validation, 0)
    prompts: Callable[[Sizes], int] = lambda sizes: 0
    demos: int = 6  # For each stage, unless the user gives a number.
    needs_demos: bool = False  # Whether demos are all that it searches for.
    bootstraps: bool = True  # Whether it runs rows to find demos.
    prefers_labels: bool = False  # Whether it skips that where the labels alone make whole demos.
    validates: bool = True  # Whether it scores candidates even where it cannot calibrate them.
    trains: bool = False  # Whether the weights are trained between two runs of it.

    @property
    def calibrates(self) -> bool:
        return self.run is None


_RANDOM_SEARCH = Optimizer(_random_search, _random_search_cost, needs_demos=True, prefers_labels=True)
OPTIMIZERS = {
    "labeled": Optimizer(_labeled, needs_demos=True, bootstraps=False, validates=False),
    "bootstrap": Optimizer(_bootstrap, needs_demos=True, validates=False),
    "random-search": _RANDOM_SEARCH,
    "mipro": Optimizer(
        _mipro,
        lambda sizes, stages: ((sizes.candidates + 2) * sizes.validation, 3 + stages * _proposals(sizes)),
        prefers_labels=True,
    ),
    "gepa": Optimizer(_gepa, _gepa_cost, demos=0, prompts=lambda sizes: _gepa_cost(sizes, 1)[1] // 2 + 1),
    "simba": Optimizer(_simba, _simba_cost, prompts=lambda sizes: _simba_steps(sizes)[0] * (_SIMBA_SAMPLES + 1) + 1),
    "better-together": replace(_RANDOM_SEARCH, trains=True),
    "calibrate": Optimizer(None, lambda sizes, _: (sizes.validation, 0), bootstraps=False, demos=0),
}
