"""Choosing demos: every verdict in turn, however rare, within the room that the model's window leaves."""

import random
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import dspy

from veridic.compiled.stages import mistyped, plain_demo
from veridic.errors import UsageError
from veridic.inputs import AnswerInputs
from veridic.metrics.answers import references
from veridic.models.prompts.adapter import CompactAdapter
from veridic.programs.answer.base import ANSWERED
from veridic.programs.answer.candidates import stating
from veridic.programs.decision import Decision
from veridic.signatures.answer import CONFLICT, UNANSWERABLE
from veridic.text.spans import sentences_of
from veridic.train.compile.rows import WORKED, Labelled
from veridic.train.sqv_steps import in_format, sqv_step

Demo = dict[str, Any]
Pool = dict[str, dict[str, list[Demo]]]
"""For each stage, the demos to choose from, by the verdict of their row."""

_TURN_TOKENS = 12  # What a chat template adds to a demo.


def labelled_pool(program: dspy.Module, rows: Sequence[Labelled], decision: Decision, *, whole: bool) -> Pool:
    """Demos made of rows and their gold, for each stage that decides from the row.

    With `whole`, only stages whose every field the row and its gold can fill get demos. Otherwise a demo leaves out
    the reasoning, and is shown with a form that does not ask for it. `sqv` needs its steps, so code writes those.
    A row's worked example makes a demo for any stage whose fields it completes, and such rows come first.
    """
    pool: Pool = {name: {} for name, _ in program.named_predictors()}
    for row in sorted(rows, key=lambda row: not row.worked):
        shown, written = decision.shown(row.inputs), gold_decision(row, decision)
        for name, stage in program.named_predictors() if written else ():
            fields, demo = stage.signature.fields.keys(), {**shown, decision.field: written}
            if row.worked and fields <= (known := {**row.worked, **demo}).keys():
                pool[name].setdefault(row.verdict, []).append(_checked(known, stage.signature, row))
                continue
            if (think := stage.signature.output_fields.get("think")) and not whole:
                if not (steps := _gold_steps(row, str(written))):
                    continue
                demo = {**shown, "think": in_format(think.annotation, steps), decision.field: written}
            if decision.field in stage.signature.output_fields and (
                fields == demo.keys() if whole else fields >= demo.keys()
            ):
                pool[name].setdefault(row.verdict, []).append(demo)
    return pool


def _checked(known: Demo, signature: type[dspy.Signature], row: Labelled) -> Demo:
    demo = plain_demo(signature, known)
    if found := mistyped(signature, demo):
        name, problem = found
        place = ".".join(map(str, (WORKED, name, *problem["loc"])))
        raise UsageError(f"Row {row.item.row.columns['id']}, {place}: {problem['msg']}.")
    return demo


def _gold_steps(row: Labelled, written: str) -> list[dict[str, str]]:
    """Empty if the context does not hold the row's answer, or two of its `rivals`."""
    assert isinstance(row.inputs, AnswerInputs)
    rivals = references({"label": ANSWERED, "reference": row.item.row.columns.get("rivals")})
    answers = {UNANSWERABLE: [], CONFLICT: rivals[:2]}.get(row.verdict, [written])
    sentences = sentences_of(row.inputs.context)
    quoted = [(each, quote.text) for each in answers if (quote := stating(each, row.inputs.question, sentences))]
    return [sqv_step(row.inputs, quoted)] * (len(quoted) == {UNANSWERABLE: 0, CONFLICT: 2}.get(row.verdict, 1))


def gold_decision(row: Labelled, decision: Decision) -> str | None:
    """What a deciding stage should write for `row`; None if its gold does not say."""
    choices = getattr(row.inputs, "choices", None)
    return decision.write(row.verdict, next((gold for gold in row.answers if not choices or gold in choices), None))


def merged(first: Pool, second: Pool) -> Pool:
    """`first`, and after its demos those of `second` that are for other inputs."""
    pool: Pool = {name: {verdict: list(demos) for verdict, demos in own.items()} for name, own in first.items()}
    for name, verdicts in second.items():
        for verdict, demos in verdicts.items():
            known = pool[name].setdefault(verdict, [])
            known += [demo for demo in demos if not any(_same_row(demo, other) for other in known)]
    return pool


def _same_row(first: Demo, second: Demo) -> bool:
    *inputs, _ = first  # A labelled demo ends with its one output.
    return all(first[name] == second.get(name) for name in inputs)


@dataclass(frozen=True)
class DemoSelector:
    """Gives each stage up to `count` demos, of at most `room` tokens in all. At 0, a stage keeps those it has."""

    count: int
    room: int
    tokens_in: Callable[[str], int]
    decision: Decision

    def cost(self, signature: type[dspy.Signature], demo: Demo) -> int:
        messages = CompactAdapter().format(signature, [demo], {}).messages[:-1]
        return _TURN_TOKENS + sum(self.tokens_in(part.text) for message in messages for part in message.parts)

    def drawn(self, program: dspy.Module, pool: Pool, seed: int, *, shuffle: bool = False) -> dspy.Module:
        """A copy of `program` with the pool's first demos of each verdict, or with `shuffle` random ones."""
        program = program.deepcopy()
        for name, stage in program.named_predictors() if self.count else ():
            order = random.Random(seed)
            lists = [order.sample(demos, len(demos)) if shuffle else demos for _, demos in sorted(pool[name].items())]
            stage.demos = self._choose(stage.signature, lists)
            order.shuffle(stage.demos)  # A fixed cycle of verdicts would be a pattern to follow.
        return program

    def largest(self, program: dspy.Module, pool: Pool) -> dspy.Module:
        by_size = {
            name: {verdict: sorted(demos, key=lambda demo: -len(str(demo))) for verdict, demos in verdicts.items()}
            for name, verdicts in pool.items()
        }
        return self.drawn(program, by_size, 0)

    def settled(self, program: dspy.Module, pool: Pool) -> dspy.Module:
        """A copy of `program` whose demos fit, with one from `pool` for any verdict that the optimizer dropped."""
        program = program.deepcopy()
        for name, stage in program.named_predictors() if self.count else ():
            own = [plain_demo(stage.signature, demo) for demo in stage.demos]
            lists = {"": own}
            if self.decision.field in stage.signature.output_fields:
                lists = {verdict: [] for verdict in pool[name]}
                for demo in own:
                    lists.setdefault(self.decision.read(demo), []).append(demo)
                lists = {
                    verdict: demos or [min(pool[name][verdict], key=lambda d: len(str(d)))]
                    for verdict, demos in lists.items()
                }
            kept = self._choose(stage.signature, list(lists.values()))
            stage.demos = [demo for demo in kept if demo not in own] + [demo for demo in own if demo in kept]
        return program

    def _choose(self, signature: type[dspy.Signature], lists: Sequence[Sequence[Demo]]) -> list[Demo]:
        """Take a demo from each list in turn. In the first round, room is reserved for each later list's shortest."""
        left = [[(demo, self.cost(signature, demo)) for demo in demos[: 8 * self.count]] for demos in lists]
        left = [fitting for demos in left if (fitting := [pair for pair in demos if pair[1] <= self.room])]
        owed = [min(cost for _, cost in demos) for demos in left]
        chosen: list[Demo] = []
        room = self.room
        for turn in range(self.count * len(left)):
            demos, reserved = left[turn % len(left)], sum(owed[turn + 1 :])
            limit = max(room - reserved, min(room, owed[turn])) if turn < len(owed) else room
            pair = next((pair for pair in demos if pair[1] <= limit), None)
            if pair and len(chosen) < self.count:
                demos.remove(pair)
                chosen.append(pair[0])
                room -= pair[1]
        return chosen


def is_shown(row: Labelled, program: dspy.Module, decision: Decision) -> bool:
    """Whether a demo gives the row's verdict away."""
    shown = decision.shown(row.inputs).items()
    return any(shown <= demo.items() for stage in program.predictors() for demo in stage.demos)


def verdicts_shown(program: dspy.Module, decision: Decision) -> Mapping[str, int]:
    """How many demos of the deciding stages end in each verdict."""
    deciding = [stage for stage in program.predictors() if decision.field in stage.signature.output_fields]
    return Counter(decision.read(demo) for stage in deciding for demo in stage.demos)
