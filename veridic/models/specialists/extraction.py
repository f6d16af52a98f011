"""An extractive QA model. A passage of too many tokens is read in overlapping parts. Token 0 means no answer."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import AutoModelForQuestionAnswering

from veridic.errors import RowError
from veridic.models.batching import overflow
from veridic.models.call import Reply
from veridic.models.specialists.kinds import Extractive
from veridic.models.specialists.reading import ANSWER_TOKENS, Inputs, Reading, Scores, scored
from veridic.models.specialists.weights import Weights, without_markers
from veridic.models.words import whole_words

_PART_TOKENS, _QUESTION_TOKENS, _OVERLAP_TOKENS = 512, 320, 64


class Extracting(Reading[Extractive]):
    auto_class, task = AutoModelForQuestionAnswering, "QUESTION_ANS"

    def shape(self, tokenizer: Any, inputs: Inputs) -> tuple[int, int]:
        parts, tokens = self._in_parts(tokenizer, [inputs])[0]["input_ids"].shape
        return parts, tokens

    def learnable_length(self, tokenizer: Any, inputs: Inputs) -> int:
        parts, tokens = self.shape(tokenizer, inputs)
        if parts > 1:
            raise RowError("overflow", "The passage is read in parts.")
        return tokens

    def read(self, weights: Weights, rows: Sequence[Inputs]) -> list[Reply]:
        batch, passages = self._in_parts(weights.tokenizer, rows)
        read, best, tokens = _spans(weights, batch), [(-torch.inf, "")] * len(rows), [0] * len(rows)
        for part, row in enumerate(batch["overflow_to_sample_mapping"].tolist()):
            starts, ends = read.start_logits[part].cpu(), read.end_logits[part].cpu()
            inside = torch.tensor([sequence == 1 for sequence in batch.sequence_ids(part)])
            allowed = (inside[:, None] & inside).triu().tril(ANSWER_TOKENS)
            odds = (starts[:, None] + ends - starts[0] - ends[0]).masked_fill(~allowed, -torch.inf)
            (first, last), offsets = divmod(int(odds.argmax()), len(ends)), batch["offset_mapping"][part].tolist()
            phrase = whole_words(passages[row], offsets[first][0], offsets[last][1])
            best[row] = max((float(odds[first, last]), phrase), best[row])  # In this order, a NaN is kept.
            tokens[row] += int(batch["attention_mask"][part].sum())
        return [
            scored([phrase, self.kind.otherwise], torch.tensor([odds, 0.0]), count).model_copy(update={"text": phrase})
            for (odds, phrase), count in zip(best, tokens, strict=True)
        ]

    def loss(self, weights: Weights, inputs: Inputs, reply: str, scores: Scores | None) -> torch.Tensor:
        batch, (passage,) = self._in_parts(weights.tokenizer, [inputs])
        places, phrase = [0, 0], without_markers(weights.tokenizer, reply)
        if reply != self.kind.otherwise and (start := passage.find(phrase)) >= 0:
            places = [batch.char_to_token(0, at, sequence_index=1) or 0 for at in (start, start + len(phrase) - 1)]
        read = _spans(weights, batch)
        logits = torch.cat([read.start_logits, read.end_logits])
        return torch.nn.functional.cross_entropy(logits, torch.tensor(places, device=logits.device))

    def _in_parts(self, tokenizer: Any, rows: Sequence[Inputs]) -> tuple[Any, list[str]]:
        """The batch, and the passages that its offsets refer to."""
        questions, passages = (
            [without_markers(tokenizer, wording.format_map(row)) for row in rows]
            for wording in (self.kind.question, self.kind.passage)
        )
        if (length := max(len(tokenizer.tokenize(each, verbose=False)) for each in questions)) > _QUESTION_TOKENS:
            raise overflow(length, _QUESTION_TOKENS)
        parts = {"truncation": "only_second", "max_length": _PART_TOKENS, "stride": _OVERLAP_TOKENS}
        asked = {"return_overflowing_tokens": True, "return_offsets_mapping": True, "return_tensors": "pt"}
        return tokenizer(questions, passages, padding=True, **parts, **asked), passages


def _spans(weights: Weights, batch: Any) -> Any:
    return weights.model(**{name: batch[name].to(weights.model.device) for name in weights.tokenizer.model_input_names})
