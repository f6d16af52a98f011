"""How each kind of specialist turns a stage's inputs into a reply."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import torch

from veridic.models.call import Reply
from veridic.models.specialists.kinds import Entailment, Extractive, TextToText
from veridic.models.specialists.weights import Weights, overflow, without_markers

ANSWER_TOKENS = 40
_EXTRACTIVE_TOKENS, _QUESTION_TOKENS, _OVERLAP_TOKENS = 512, 320, 64
_WORD = re.compile(r"\w+(?:[.,]\d+)*")


def entail(kind: Entailment, weights: Weights, inputs: Mapping[str, Any]) -> Reply:
    batch = weights.encode(*pairs(kind, inputs))
    labels, logits = entailment_logits(kind, weights, batch)
    return _scored(labels, logits.tolist(), batch)


def pairs(kind: Entailment, inputs: Mapping[str, Any]) -> list[Any]:
    """The premises, and the hypotheses."""
    hypotheses = [wording.format_map(inputs) for wording in kind.hypotheses.values()]
    return [[kind.premise.format_map(inputs)] * len(hypotheses), hypotheses]


def entailment_logits(kind: Entailment, weights: Weights, batch: Any) -> tuple[list[str], torch.Tensor]:
    logits = weights.model(**batch).logits.cpu().double()
    own = torch.tensor([label.lower() == kind.relation for _, label in sorted(weights.model.config.id2label.items())])
    odds = logits[:, own].squeeze(1) - logits[:, ~own].logsumexp(1)
    return [*kind.hypotheses, kind.otherwise], torch.cat([odds, odds.new_tensor([kind.bar])])


def respond(kind: TextToText, weights: Weights, inputs: Mapping[str, Any]) -> Reply:
    prompt, options = posed(kind, inputs)
    batch, encoded = encoded_once(weights, prompt)
    if not options:
        given = {"encoder_outputs": encoded, "attention_mask": batch["attention_mask"]}
        tokens = weights.model.generate(**given, max_new_tokens=ANSWER_TOKENS, do_sample=False)[0]
        text = weights.tokenizer.decode(tokens, skip_special_tokens=True).strip()
        return Reply(text=text, input_tokens=batch["input_ids"].numel(), output_tokens=len(tokens) - 1)
    return _scored(list(options), likelihoods(weights, encoded, list(options.values())).tolist(), batch)


def posed(kind: TextToText, inputs: Mapping[str, Any]) -> tuple[str, Mapping[str, str]]:
    """The prompt, and the text of each label."""
    options = {option: option for option in inputs[kind.among]} if kind.among else kind.labels
    listed = {kind.among: "\n".join(f"- {option}" for option in options)} if kind.among else {}
    return kind.prompt.format_map({**inputs, **listed}), options


def likelihoods(weights: Weights, encoded: Any, replies: list[str]) -> torch.Tensor:
    targets = weights.encode(replies)
    states = encoded.last_hidden_state.expand(len(replies), -1, -1)
    logits = weights.model(encoder_outputs=(states,), labels=targets["input_ids"], use_cache=False).logits
    chosen = logits.float().log_softmax(2).gather(2, targets["input_ids"][..., None]).squeeze(2)
    return torch.sum(chosen * targets["attention_mask"], 1)


def in_parts(kind: Extractive, tokenizer: Any, inputs: Mapping[str, Any]) -> tuple[Any, str]:
    """The batch, and the passage that its offsets refer to. One that is dense in tokens, as JSON is, goes in parts."""
    question, passage = (without_markers(tokenizer, each.format_map(inputs)) for each in (kind.question, kind.passage))
    if (length := len(tokenizer.tokenize(question, verbose=False))) > _QUESTION_TOKENS:
        raise overflow(length, _QUESTION_TOKENS)
    parts = {"truncation": "only_second", "max_length": _EXTRACTIVE_TOKENS, "stride": _OVERLAP_TOKENS}
    asked = {"return_overflowing_tokens": True, "return_offsets_mapping": True, "return_tensors": "pt"}
    return tokenizer(question, passage, padding=True, **parts, **asked), passage


def spans_read(weights: Weights, batch: Any) -> Any:
    return weights.model(**{name: batch[name].to(weights.model.device) for name in weights.tokenizer.model_input_names})


def extract(kind: Extractive, weights: Weights, inputs: Mapping[str, Any]) -> Reply:
    batch, passage = in_parts(kind, weights.tokenizer, inputs)
    read = spans_read(weights, batch)
    found = []
    for part, offsets in enumerate(batch["offset_mapping"].tolist()):
        starts, ends = read.start_logits[part].cpu(), read.end_logits[part].cpu()
        inside = torch.tensor([sequence == 1 for sequence in batch.sequence_ids(part)])
        allowed = (inside[:, None] & inside).triu().tril(ANSWER_TOKENS)
        odds = (starts[:, None] + ends - starts[0] - ends[0]).masked_fill(~allowed, -torch.inf)  # Token 0 is "none".
        first, last = divmod(int(odds.argmax()), len(ends))
        found.append((float(odds[first, last]), _whole_words(passage, offsets[first][0], offsets[last][1])))
    best, phrase = max(found)
    return _scored([phrase, kind.otherwise], [best, 0.0], batch).model_copy(update={"text": phrase})


def _whole_words(text: str, start: int, end: int) -> str:
    """A token can end inside a word or a number, and "1568–16" is no answer."""
    touched = [word for word in _WORD.finditer(text) if word.end() > start and word.start() < end]
    return text[min(start, touched[0].start()) : max(end, touched[-1].end())].strip() if touched else text[start:end]


@lru_cache(maxsize=32)  # A passage and question are read once, to write an answer and then to score others.
def encoded_once(weights: Weights, prompt: str) -> tuple[Any, Any]:
    batch = weights.encode(prompt)
    return batch, weights.model.get_encoder()(**batch)


def _scored(labels: Sequence[str], logits: Sequence[float], batch: Any) -> Reply:
    scores = dict(zip(labels, torch.tensor(logits, dtype=torch.float64).softmax(0).tolist(), strict=True))
    return Reply(
        text=max(scores, key=scores.__getitem__), scores=scores, input_tokens=int(batch["attention_mask"].sum())
    )
