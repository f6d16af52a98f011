"""T5 as a reader. A prompt is encoded once, to write an answer and then to score any number of others."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSeq2SeqLM
from transformers.modeling_outputs import BaseModelOutput

from veridic.models.call import Reply
from veridic.models.specialists.kinds import TextToText
from veridic.models.specialists.reading import ANSWER_TOKENS, Inputs, Reading, Scores, against, scored
from veridic.models.specialists.weights import Weights, encoded


class Responding(Reading[TextToText]):
    auto_class, task = AutoModelForSeq2SeqLM, "SEQ_2_SEQ_LM"

    def shape(self, tokenizer: Any, inputs: Inputs) -> tuple[int, int]:
        return 1, encoded(tokenizer, self._prompt(inputs))["input_ids"].shape[1]

    def read(self, weights: Weights, rows: Sequence[Inputs]) -> list[Reply]:
        states, options = _kept_states(weights, list(map(self._prompt, rows))), list(map(self._options, rows))
        if not (self.kind.among or self.kind.labels):
            return _written(weights, states)
        logits = _likelihoods(weights, states, [list(each.values()) for each in options])
        return [scored(list(options[row]), logits[row], len(states[row])) for row in range(len(rows))]

    def loss(self, weights: Weights, inputs: Inputs, reply: str, scores: Scores | None) -> torch.Tensor:
        options = self._options(inputs)
        (logits,) = _likelihoods(weights, _states(weights, [self._prompt(inputs)]), [list(options.values()) or [reply]])
        return against(list(options), logits, reply, scores) if options else -logits[0]

    def _options(self, inputs: Inputs) -> Mapping[str, str]:
        """The text of each label."""
        return {option: option for option in inputs[self.kind.among]} if self.kind.among else self.kind.labels

    def _prompt(self, inputs: Inputs) -> str:
        listed = "\n".join(f"- {option}" for option in self._options(inputs))
        return self.kind.prompt.format_map({**inputs, **({self.kind.among: listed} if self.kind.among else {})})


def _states(weights: Weights, prompts: list[str]) -> list[torch.Tensor]:
    batch = weights.encode(prompts)
    states = weights.model.get_encoder()(**batch).last_hidden_state
    return [each[own.bool()] for each, own in zip(states, batch["attention_mask"], strict=True)]


def _kept_states(weights: Weights, prompts: list[str]) -> list[torch.Tensor]:
    found = {prompt: weights.states[prompt] for prompt in prompts if prompt in weights.states}
    if new := [prompt for prompt in dict.fromkeys(prompts) if prompt not in found]:
        found.update(zip(new, _states(weights, new), strict=True))
    weights.states.update(found)
    return [found[prompt] for prompt in prompts]


def _attended(states: list[torch.Tensor]) -> dict[str, Any]:
    mask = pad_sequence([each.new_ones(len(each), dtype=torch.long) for each in states], batch_first=True)
    return {"encoder_outputs": BaseModelOutput(pad_sequence(states, batch_first=True)), "attention_mask": mask}


def _written(weights: Weights, states: list[torch.Tensor]) -> list[Reply]:
    ended = f"A reader's own answer was ended at its bound of {ANSWER_TOKENS} tokens."
    written = weights.model.generate(**_attended(states), max_new_tokens=ANSWER_TOKENS, do_sample=False)[:, 1:]
    return [
        Reply(
            text=weights.tokenizer.decode(tokens, skip_special_tokens=True).strip(),
            input_tokens=len(read),
            output_tokens=int((tokens != weights.tokenizer.pad_token_id).sum()),
            notes=[] if weights.tokenizer.eos_token_id in tokens else [ended],
        )
        for tokens, read in zip(written, states, strict=True)
    ]


def _likelihoods(weights: Weights, states: list[torch.Tensor], replies: list[list[str]]) -> list[torch.Tensor]:
    """The log-likelihood of each of a row's replies.

    They are packed into one sequence and masked from each other, so the decoder projects the prompt only once. T5's
    positions are relative, so a reply's place in that sequence does not change its score.
    """
    batches = [weights.encode(own) for own in replies]
    places = [batch["attention_mask"].nonzero() for batch in batches]  # Of each token: its reply, and its place there.
    owners, positions = pad_sequence(places, batch_first=True, padding_value=-1).unbind(2)
    wanted = pad_sequence([batch["input_ids"][batch["attention_mask"].bool()] for batch in batches], batch_first=True)
    before = wanted.roll(1, 1).masked_fill(positions == 0, weights.model.config.decoder_start_token_id)
    seen = (owners[:, :, None] == owners[:, None]).tril()[:, None]
    mask = states[0].new_zeros(seen.shape).masked_fill(~seen, torch.finfo(states[0].dtype).min)
    given = {"decoder_input_ids": before, "decoder_attention_mask": mask, "use_cache": False}
    chosen = weights.model(**_attended(states), **given).logits.float().log_softmax(2).gather(2, wanted[..., None])
    return [
        chosen.new_zeros(len(own)).index_add(0, place[:, 0], tokens[: len(place), 0])
        for own, place, tokens in zip(replies, places, chosen, strict=True)
    ]
