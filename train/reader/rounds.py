"""One round of training, from a folder of weights to another."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from pathlib import Path

import torch

from veridic.digests import digest
from veridic.errors import UsageError
from veridic.files import write_whole, writing
from veridic.models.embedded.hardware import pick_device
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.lora import Lora
from veridic.reader.tokens import Vocabulary, vocabulary_in
from veridic.reader.wording import BASE, FAST_BASE
from veridic.train.loop import Progress, train_steps
from veridic.train.reader.course import History, Lesson, Score, drawn, held_out, in_parallel, steps_of
from veridic.train.reader.examples import Example
from veridic.train.reader.learner import Learner
from veridic.train.reader.losses import imitation, loss_of
from veridic.train.reader.sources import sources
from veridic.train.reader.targets import Targets, targets_of
from veridic.train.reader.validation import Validation
from veridic.versioned import read_versioned

HISTORY, FAST = "course.json", "fast"
_RATE_FACTORS = {"lora_A": 0.5, "lora_B": 1.0, "heads": 1.5}  # Multiples of the learning rate.
_FAST_RATE_FACTOR = 2.0
_TOKENS_BETWEEN_SCORES = 6_000_000
_USUAL_EXAMPLES = 16  # A batch of more weighs more, by the square root.


@dataclass(frozen=True)
class Round:
    data: Path
    output: Path
    share: float = 1.0  # Of the whole mixture.
    start: Path | None = None
    learning_rate: float = 3e-4
    fast: bool = False  # Whether the base-size encoder learns from the large one meanwhile.
    seconds: float = math.inf


def history_in(folder: Path | None) -> History:
    if folder is None or not (path := folder / HISTORY).exists():
        return History()
    return read_versioned(History, path, path, "reader's course", "`make reader`")


def run(plan: Round, progress: Progress) -> History:
    """The same round goes on from its checkpoint, with the optimizer's state."""
    history, device = history_in(plan.start), pick_device(None)
    folders = {BASE: "", FAST_BASE: FAST} if plan.fast else {BASE: ""}
    begun = {
        base: plan.start / own
        for base, own in folders.items()
        if plan.start and (not own or (plan.start / own).is_dir())
    }
    starts = {base: Lora.read(begun[base]) if base in begun else None for base in folders}
    vocabulary, before = vocabulary_in(ModelFiles(BASE).folder), history.tokens
    workers = max(0, (os.cpu_count() or 0) - 2) if device.type == "cuda" else 0
    course = drawn(sources(plan.data / "reader"), plan.share, history, vocabulary, held_out(plan.data), workers)
    steps, validation = steps_of(course, before, device), Validation(plan.data, vocabulary)
    seen = list(accumulate((sum(each.tokens for batch in step for each in batch) for step in steps), initial=before))
    given = [each and each.revision for each in starts.values()]
    checkpoint = (
        plan.output
        / f"checkpoint-{digest([history.model_dump(), given, plan.learning_rate, len(steps)])[:12]}.safetensors"
    )
    if checkpoint.exists():
        history.curve = history_in(plan.output).curve or history.curve
    elif other := next((path for path in plan.output.glob("*") if path.name != HISTORY), None):
        raise UsageError(f"{other} is not from this round. Choose another folder.")
    torch.manual_seed(0)
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)  # Or a CPU attends in float32.
    learners = [Learner(ModelFiles(base), start, device) for base, start in starts.items()]

    def score(tokens: int) -> None:
        large, *fast = map(validation, learners)
        history.curve.append(Score(tokens=tokens, dev=large, fast=fast[0] if fast else None))
        write_whole(plan.output / HISTORY, [history.model_dump_json(indent=1, exclude_none=True)])

    def scored(step: int, total: int, note: str) -> None:
        if history.tokens + _TOKENS_BETWEEN_SCORES <= seen[step]:
            score(seen[step])
        progress(step, total, f"{note}, dev {history.curve[-1].dev}" if history.curve else note)

    def rate_of(weight: str) -> float:
        pace = next(pace for part, pace in _RATE_FACTORS.items() if part in weight)
        return plan.learning_rate * pace * (1 if weight.startswith("0.") else _FAST_RATE_FACTOR)

    with writing(plan.output):
        plan.output.mkdir(exist_ok=True)
        prepared = partial(in_parallel, partial(_prepared, vocabulary), workers=workers // 3)
        model, loss = torch.nn.ModuleList(learners), lambda targets: _loss(learners, targets.to(device))
        losses = train_steps(model, rate_of, steps, loss, checkpoint, scored, prepared, plan.seconds)
        for learner, folder in zip(learners, folders.values(), strict=True):
            learner.save(plan.output / folder)
        if history.tokens < seen[len(losses)]:
            score(seen[len(losses)])
    return history


def _prepared(vocabulary: Vocabulary, step: Sequence[Sequence[Lesson]]) -> list[Targets]:
    batches = ([Example.model_validate_json(lesson.example) for lesson in batch] for batch in step)
    return [targets_of([(each, vocabulary.tokens(each.query)) for each in batch]) for batch in batches]


def _loss(learners: Sequence[Learner], targets: Targets) -> torch.Tensor:
    large, *others = (learner.scores(targets) for learner in learners)
    loss = loss_of(large, targets)
    for fast in others:
        teacher = {name: each.detach() for name, each in large.items()}
        loss = loss + 0.3 * loss_of(fast, targets) + 0.7 * imitation(fast, teacher, targets)
    return loss / (len(targets.ids) * _USUAL_EXAMPLES) ** 0.5
