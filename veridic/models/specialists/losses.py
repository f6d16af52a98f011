"""How far each kind of specialist is from a wanted reply, on the very inputs that `reading` gives it."""

from collections.abc import Mapping
from typing import Any

import torch
from torch.nn.functional import cross_entropy

from veridic.errors import RowError
from veridic.models.specialists import reading
from veridic.models.specialists.kinds import Entailment, Extractive, Specialist
from veridic.models.specialists.weights import Weights, encoded, without_markers


def length(kind: Specialist, tokenizer: Any, inputs: Mapping[str, Any]) -> int:
    """The tokens of the longest sequence that a reading takes. Raises if the model cannot take it whole."""
    if isinstance(kind, Extractive):
        batch = reading.in_parts(kind, tokenizer, inputs)[0]
        if len(batch["input_ids"]) > 1:
            raise RowError("overflow", "The passage is read in parts.")
    else:
        texts = reading.pairs(kind, inputs) if isinstance(kind, Entailment) else [reading.posed(kind, inputs)[0]]
        batch = encoded(tokenizer, *texts)
    return int(batch["input_ids"].shape[1])


def loss(
    kind: Specialist, weights: Weights, inputs: Mapping[str, Any], reply: str, scores: Mapping[str, float] | None
) -> torch.Tensor:
    """Cross-entropy against a teacher's `scores` where it has them, and otherwise against its `reply`."""
    if isinstance(kind, Extractive):
        return _of_a_phrase(kind, weights, inputs, reply)
    if isinstance(kind, Entailment):
        labels, logits = reading.entailment_logits(kind, weights, weights.encode(*reading.pairs(kind, inputs)))
    else:
        prompt, options = reading.posed(kind, inputs)
        states = weights.model.get_encoder()(**weights.encode(prompt))
        labels, logits = list(options), reading.likelihoods(weights, states, list(options.values()) or [reply])
        if not options:
            return -logits[0]
    wanted = [scores[label] if scores else float(label == reply) for label in labels]
    return cross_entropy(logits, logits.new_tensor(wanted))


def _of_a_phrase(kind: Extractive, weights: Weights, inputs: Mapping[str, Any], reply: str) -> torch.Tensor:
    batch, passage = reading.in_parts(kind, weights.tokenizer, inputs)
    places, phrase = [0, 0], without_markers(weights.tokenizer, reply)  # Token 0 is "none".
    if reply != kind.otherwise and (start := passage.find(phrase)) >= 0:
        places = [batch.char_to_token(0, at, sequence_index=1) or 0 for at in (start, start + len(phrase) - 1)]
    read = reading.spans_read(weights, batch)
    logits = torch.cat([read.start_logits, read.end_logits])
    return cross_entropy(logits, torch.tensor(places, device=logits.device))
