"""One round of training, from a folder of weights to another."""

from dataclasses import dataclass
from pathlib import Path

import torch

from veridic.digests import digest
from veridic.errors import UsageError
from veridic.files import write_whole, writing
from veridic.models.embedded.hardware import pick_device
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.lora import Lora
from veridic.reader.tokens import vocabulary_in
from veridic.reader.wording import BASE
from veridic.train.loop import Progress, train_steps
from veridic.train.reader.course import History, Score, drawn, held_out, steps_of
from veridic.train.reader.learner import Learner
from veridic.train.reader.sources import sources
from veridic.train.reader.validation import Validation
from veridic.versioned import read_versioned

HISTORY = "course.json"
_RATE_FACTORS = {"lora_A": 0.5, "lora_B": 1.0, "heads": 1.5}  # Multiples of the learning rate.
_TOKENS_BETWEEN_SCORES = 1_000_000


@dataclass(frozen=True)
class Round:
    data: Path
    output: Path
    tokens: int
    start: Path | None
    layers: int
    learning_rate: float


def history_in(folder: Path | None) -> History:
    if folder is None or not (path := folder / HISTORY).exists():
        return History()
    return read_versioned(History, path, path, "reader's course", "`make reader`")


def run(plan: Round, progress: Progress) -> History:
    """The same round goes on from its checkpoint, with the optimizer's state."""
    files, history = ModelFiles(BASE), history_in(plan.start)
    start = Lora.read(plan.start) if plan.start else None
    vocabulary, before = vocabulary_in(files.folder), history.tokens
    course = drawn(sources(plan.data / "reader"), plan.tokens, history, vocabulary, held_out(plan.data))
    steps, validation = steps_of(course, before), Validation(plan.data, vocabulary)
    name = digest([history.model_dump(), start and start.revision, plan.layers, plan.learning_rate])[:12]
    checkpoint = plan.output / f"checkpoint-{name}.safetensors"
    if checkpoint.exists():
        history.curve = history_in(plan.output).curve or history.curve
    elif other := next((path for path in plan.output.glob("*") if path.name != HISTORY), None):
        raise UsageError(f"{other} is not from this round. Choose another folder.")
    torch.manual_seed(0)
    torch.backends.cuda.allow_fp16_bf16_reduction_math_sdp(True)  # Or a CPU attends in float32.
    learner = Learner(files.with_weights(), start, plan.layers, pick_device(None))

    def scored(step: int, total: int, note: str) -> None:
        tokens, last = before + (history.tokens - before) * step // total, history.curve[-1:]
        if step == total or not last or last[0].tokens + _TOKENS_BETWEEN_SCORES <= tokens:
            history.curve.append(Score(tokens=tokens, dev=validation(learner)))
            write_whole(plan.output / HISTORY, [history.model_dump_json(indent=1)])
        progress(step, total, f"{note}, dev {history.curve[-1].dev}")

    def rate_of(weight: str) -> float:
        return plan.learning_rate * next(pace for part, pace in _RATE_FACTORS.items() if part in weight)

    with writing(plan.output):
        plan.output.mkdir(exist_ok=True)
        train_steps(learner, rate_of, steps, learner.loss, checkpoint, scored)
        learner.save(plan.output)
    return history
