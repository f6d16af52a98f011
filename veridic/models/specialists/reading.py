"""How each kind of specialist turns a stage's inputs into a reply."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import torch

from veridic.models.call import Reply
from veridic.models.specialists.kinds import Entailment, TextToText
from veridic.models.specialists.weights import Weights

ANSWER_TOKENS = 40


def entail(kind: Entailment, weights: Weights, inputs: Mapping[str, Any]) -> Reply:
    hypotheses = [wording.format_map(inputs) for wording in kind.hypotheses.values()]
    batch = weights.encode([kind.premise.format_map(inputs)] * len(hypotheses), hypotheses)
    logits = weights.model(**batch).logits.double()
    own = torch.tensor([label.lower() == kind.relation for _, label in sorted(weights.model.config.id2label.items())])
    odds = logits[:, own].squeeze(1) - logits[:, ~own].logsumexp(1)
    return _scored([*kind.hypotheses, kind.otherwise], [*odds.tolist(), kind.bar], batch)


def respond(kind: TextToText, weights: Weights, inputs: Mapping[str, Any]) -> Reply:
    batch, encoded = _encoded(weights, kind.prompt.format_map(inputs))
    options = {option: option for option in inputs[kind.among]} if kind.among else kind.labels
    if not options:
        given = {"encoder_outputs": encoded, "attention_mask": batch["attention_mask"]}
        tokens = weights.model.generate(**given, max_new_tokens=ANSWER_TOKENS, do_sample=False)[0]
        text = weights.tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return Reply(text=text, input_tokens=batch["input_ids"].numel(), output_tokens=len(tokens) - 1)
    targets = weights.encode(list(options.values()))
    states = encoded.last_hidden_state.expand(len(options), -1, -1)
    logits = weights.model(encoder_outputs=(states,), labels=targets["input_ids"], use_cache=False).logits
    chosen = logits.float().log_softmax(2).gather(2, targets["input_ids"][..., None]).squeeze(2)
    return _scored(list(options), (chosen * targets["attention_mask"]).sum(1).tolist(), batch)


@lru_cache(maxsize=32)  # A passage and question are read once, to write an answer and then to score others.
def _encoded(weights: Weights, prompt: str) -> tuple[Any, Any]:
    batch = weights.encode(prompt)
    return batch, weights.model.get_encoder()(**batch)


def _scored(labels: Sequence[str], logits: Sequence[float], batch: Any) -> Reply:
    scores = dict(zip(labels, torch.tensor(logits, dtype=torch.float64).softmax(0).tolist(), strict=True))
    return Reply(
        text=max(scores, key=scores.__getitem__), scores=scores, input_tokens=int(batch["attention_mask"].sum())
    )
