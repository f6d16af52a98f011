"""What training needs of a student, and the chat model as one. It learns exactly the inputs that it will get in use."""

import re
import warnings
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import torch
from dspy.adapters.base import prompt_to_openai_messages
from transformers import AutoModelForCausalLM, GenerationConfig

from veridic.errors import RowError, UsageError
from veridic.inputs import Inputs
from veridic.jobs import Job
from veridic.models.embedded.hardware import pick_device, training_dtype
from veridic.models.embedded.loading import chat_config_and_tokenizer, chat_model, stops_of
from veridic.models.embedded.vocabulary import Vocabulary
from veridic.models.prompts.adapter import CompactAdapter, tags_of
from veridic.models.prompts.markup import defused
from veridic.models.transports.hosted import is_hosted
from veridic.models.weights.hub import ModelFiles
from veridic.settings import Settings
from veridic.train.distill.chat_examples import chat_examples
from veridic.train.distill.teachers import Call
from veridic.types import Result


class TrainableStudent(ABC):
    """A model before and during its training. Once trained, it is described by a `compiled.student.Student`."""

    task: str | None  # peft's `task_type`.
    targets: str | tuple[str, ...] = "all-linear"  # peft's `target_modules`.
    auto_class: Any
    config: Any
    dtype = torch.float32

    def __init__(self, job: Job, method: str, model: str, settings: Settings) -> None:
        self.job, self.method, self.program = job, method, job.method(method).build()
        self.signatures = {name: stage.signature for name, stage in self.program.named_predictors()}
        self.files, self.device = ModelFiles(model), pick_device(settings.device)
        self.compute_dtype = training_dtype(self.device, settings.precision)

    @abstractmethod
    def examples(self, trace: Result, row: Inputs) -> list[Call]:
        """The calls that this student should learn from a trace."""

    @abstractmethod
    def length(self, call: Call) -> tuple[int, int]:
        """The tokens that it reads, and those that it writes."""

    @abstractmethod
    def load(self) -> Any:
        """The model to put the adapter on."""

    @abstractmethod
    def checkpoint(self, model: Any) -> None:
        """Turn on gradient checkpointing in what `load` gave."""

    @abstractmethod
    def loss(self, model: Any, call: Call) -> torch.Tensor: ...

    def fits(self, call: Call, max_length: int) -> bool:
        try:
            return max(self.length(call)) <= max_length
        except RowError:
            return False

    def with_records(self, calls: list[Call], seed: int) -> list[Call]:
        """With some of what it learned before, so that it does not forget."""
        return calls

    def adapted_stages(self, taught: set[str]) -> list[str]:
        """The stages that the adapter is for, if not all."""
        return []

    def messages(self, call: Call) -> list[dict[str, str]]:
        adapter, signature, inputs = CompactAdapter(), self.signatures[call.name], defused(call.inputs)
        reply = adapter.format_assistant_message_content(signature, inputs | call.outputs)
        return [
            *prompt_to_openai_messages(adapter.format(signature, [], inputs)),
            {"role": "assistant", "content": reply},
        ]


class ChatStudent(TrainableStudent):
    task, auto_class = "CAUSAL_LM", AutoModelForCausalLM

    def __init__(self, job: Job, method: str, model: str, settings: Settings) -> None:
        if is_hosted(model):
            raise UsageError(
                f"{model} runs at its provider, and cannot be trained here. Name an open model or a folder."
            )
        super().__init__(job, method, model, settings)
        self.config, self.tokenizer = chat_config_and_tokenizer(self.files)
        if getattr(self.config, "quantization_config", None):
            raise UsageError(f"{model} is quantised, and cannot be trained here. Name its original.")
        self.dtype = self.compute_dtype

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        declares = (self.files.folder / "generation_config.json").exists()
        declared = GenerationConfig.from_pretrained(self.files.folder) if declares else self.config.get_text_config()
        return Vocabulary(self.tokenizer, len(self.tokenizer), stops_of(self.tokenizer, declared))

    @cached_property
    def _end(self) -> int:
        """What ends a turn in this model's template, which need not be its end of text."""
        turns = [{"role": "user", "content": "?"}, {"role": "assistant", "content": "§"}]
        after = self.tokenizer.apply_chat_template(turns, tokenize=False).rpartition("§")[2]
        stops = self._vocabulary.stops
        return next((token for token in self._vocabulary.encode_markup(after) if token in stops), stops[0])

    def tokens(self, call: Call) -> tuple[list[int], list[int]]:
        """The reply's tags are tokenised apart from its text, as the engine puts them in."""
        *asked, reply = self.messages(call)
        prompt, thinks = self._vocabulary.prompt(asked)
        tags = "|".join(map(re.escape, tags_of(self.signatures[call.name])))
        pieces = re.split(rf"(</?(?:{tags})>\n?)", reply["content"])
        opening = self._vocabulary.encode_markup("</think>") if thinks else []
        return prompt, [*opening, *(token for piece in pieces for token in self._vocabulary.encode(piece)), self._end]

    def examples(self, trace: Result, row: Inputs) -> list[Call]:
        examples = chat_examples(trace, row, self.program, self.job, self.method)
        return [call for call in examples if call.name in self.signatures]

    def length(self, call: Call) -> tuple[int, int]:
        prompt, reply = map(len, self.tokens(call))
        if prompt + reply > (getattr(self.config.get_text_config(), "max_position_embeddings", None) or prompt + reply):
            raise RowError("overflow", "The example does not fit the student's window.")
        return prompt, reply

    def load(self) -> Any:
        return chat_model(self.files, self.device, self.dtype)

    def checkpoint(self, model: Any) -> None:
        if model.supports_gradient_checkpointing:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # Its new name is not in all of v5.
                model.gradient_checkpointing_enable({"use_reentrant": False})
            model.disable_input_require_grads()

    def loss(self, model: Any, call: Call) -> torch.Tensor:
        prompt, reply = self.tokens(call)
        tokens = torch.tensor([prompt + reply], device=self.device)
        logits = model(input_ids=tokens[:, :-1], logits_to_keep=len(reply), use_cache=False).logits[0, -len(reply) :]
        return torch.nn.functional.cross_entropy(logits.float(), tokens[0, -len(reply) :])
