"""The interface of each kind of specialist: how it replies to a stage's inputs, and its loss in training."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import torch

from veridic.models.call import Reply
from veridic.models.specialists.weights import Weights

ANSWER_TOKENS = 40

Inputs = Mapping[str, Any]
Scores = Mapping[str, float]
Kind = TypeVar("Kind")


@dataclass(frozen=True)
class Reading(ABC, Generic[Kind]):
    kind: Kind
    auto_class: ClassVar[Any]
    task: ClassVar[str]  # peft's task type.

    @abstractmethod
    def shape(self, tokenizer: Any, inputs: Inputs) -> tuple[int, int]:
        """How many sequences the inputs make, and the longest's tokens. Raises if the model cannot take them."""

    @abstractmethod
    def read(self, weights: Weights, rows: Sequence[Inputs]) -> list[Reply]:
        """A reply for each row, from one batch."""

    @abstractmethod
    def loss(self, weights: Weights, inputs: Inputs, reply: str, scores: Scores | None) -> torch.Tensor:
        """Cross-entropy against a teacher's `scores` where it has them, and otherwise against its `reply`."""

    def learnable_length(self, tokenizer: Any, inputs: Inputs) -> int:
        return self.shape(tokenizer, inputs)[1]


def scored(labels: Sequence[str], logits: torch.Tensor, tokens: int) -> Reply:
    scores = dict(zip(labels, logits.cpu().double().softmax(0).tolist(), strict=True))
    return Reply(text=max(scores, key=scores.__getitem__), scores=scores, input_tokens=tokens)


def against(labels: Sequence[str], logits: torch.Tensor, reply: str, scores: Scores | None) -> torch.Tensor:
    wanted = [scores[label] if scores else float(label == reply) for label in labels]
    return torch.nn.functional.cross_entropy(logits, logits.new_tensor(wanted))
