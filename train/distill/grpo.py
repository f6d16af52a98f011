"""GRPO after the supervised training, with the reward of FaithThinker's ablation: accuracy plus format, each 0 or 1."""

import tempfile
import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

from veridic.errors import UsageError
from veridic.metrics.answers import string_match
from veridic.models.prompts.adapter import CompactAdapter, UnreadableReply
from veridic.programs.answer.sqv import is_well_formed
from veridic.train.distill.recipe import Training
from veridic.train.distill.students import ChatStudent, TrainableStudent
from veridic.train.distill.teachers import Call
from veridic.train.loop import Progress

_SAMPLES = 4  # Of each prompt.
_SLOWER = 0.05  # Than the supervised training's learning rate.


def check(training: Training, student: TrainableStudent) -> None:
    if training.grpo_steps and not (isinstance(student, ChatStudent) and len(student.signatures) == 1):
        raise UsageError("--grpo-steps is for a chat student that makes one call, as in direct, cot or sqv.")
    if training.grpo_steps and not find_spec("trl"):
        raise UsageError("--grpo-steps needs trl. Install it with: pip install 'veridic[grpo]'")


def reward(student: ChatStudent, example: Call, reply: str) -> float:
    signature, decision = student.signatures[example.name], student.job.decision
    try:
        outputs = CompactAdapter().parse(signature, reply)
    except UnreadableReply:
        return 0.0
    verdict, wanted = (decision.read(example.inputs | each) for each in (outputs, example.outputs))
    gold = example.outputs[decision.field]
    right = verdict == wanted and (verdict in decision.abstentions or string_match(outputs[decision.field], [gold]))
    has_steps = "think" in signature.output_fields
    return float(right) + (not has_steps or is_well_formed(outputs.get("think", []), signature.instructions))


def reinforce(
    model: Any,
    student: ChatStudent,
    examples: Sequence[Call],
    training: Training,
    checkpointing: bool,
    progress: Progress,
) -> list[float]:
    """Each step's mean reward."""
    from datasets import Dataset
    from transformers import PrinterCallback
    from trl import GRPOConfig, GRPOTrainer

    rewards: list[float] = []

    def rewarded(completions: list[list[dict[str, str]]], number: list[int], **_: Any) -> list[float]:
        given = [
            reward(student, examples[n], reply[0]["content"]) for n, reply in zip(number, completions, strict=True)
        ]
        rewards.append(sum(given) / len(given))
        progress(len(rewards), training.grpo_steps, f"reward {rewards[-1]:.2f}")
        return given

    prompts = Dataset.from_list(
        [{"prompt": student.messages(each)[:-1], "number": n} for n, each in enumerate(examples)]
    )
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore", category=FutureWarning):
        options = GRPOConfig(
            scratch,
            max_steps=training.grpo_steps,
            learning_rate=_SLOWER * training.learning_rate,
            num_generations=_SAMPLES,
            per_device_train_batch_size=1,
            gradient_accumulation_steps=_SAMPLES,
            max_completion_length=min(training.max_length, 2 * max(student.length(each)[1] for each in examples)),
            chat_template_kwargs={"enable_thinking": False},
            gradient_checkpointing=checkpointing,
            use_cpu=student.device.type == "cpu",
            bf16=student.dtype.itemsize == 2,
            seed=training.seed,
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        trainer = GRPOTrainer(model, rewarded, options, prompts, processing_class=student.tokenizer)
        trainer.remove_callback(PrinterCallback)
        trainer.train()
    return rewards
