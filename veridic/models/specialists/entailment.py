"""An entailment encoder as a reader."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from veridic.models.call import Reply
from veridic.models.specialists.kinds import Entailment
from veridic.models.specialists.reading import Inputs, Reading, Scores, against, scored
from veridic.models.specialists.weights import Weights, encoded


class Entailing(Reading[Entailment]):
    auto_class, task = AutoModelForSequenceClassification, "SEQ_CLS"

    def shape(self, tokenizer: Any, inputs: Inputs) -> tuple[int, int]:
        sequences, tokens = encoded(tokenizer, *self._pairs([inputs]))["input_ids"].shape
        return sequences, tokens

    def read(self, weights: Weights, rows: Sequence[Inputs]) -> list[Reply]:
        logits, tokens = self._logits(weights, rows)
        return [scored(self._labels, *each) for each in zip(logits, tokens, strict=True)]

    def loss(self, weights: Weights, inputs: Inputs, reply: str, scores: Scores | None) -> torch.Tensor:
        return against(self._labels, self._logits(weights, [inputs])[0][0], reply, scores)

    @property
    def _labels(self) -> list[str]:
        return [*self.kind.hypotheses, self.kind.otherwise]

    def _pairs(self, rows: Sequence[Inputs]) -> list[list[str]]:
        """The premises, and the hypotheses."""
        asked = [(row, wording) for row in rows for wording in self.kind.hypotheses.values()]
        return [[self.kind.premise.format_map(row) for row, _ in asked], [each.format_map(row) for row, each in asked]]

    def _logits(self, weights: Weights, rows: Sequence[Inputs]) -> tuple[torch.Tensor, list[int]]:
        """Each row's logit for each label, and each row's count of tokens."""
        batch, names = weights.encode(*self._pairs(rows)), sorted(weights.model.config.id2label.items())
        logits = weights.model(**batch).logits.cpu().double()
        own = torch.tensor([name.lower() == self.kind.relation for _, name in names])
        odds = (logits[:, own].squeeze(1) - logits[:, ~own].logsumexp(1)).view(len(rows), -1)
        tokens = batch["attention_mask"].view(len(rows), -1).sum(1).tolist()
        return torch.nn.functional.pad(odds, (0, 1), value=self.kind.bar), tokens
