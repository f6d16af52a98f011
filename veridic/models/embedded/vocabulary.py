"""A model's tokenizer, as the writer needs it."""

import re
import threading
from functools import lru_cache
from typing import Any

import llguidance.hf
import torch
from jinja2 import TemplateError
from llguidance import LLMatcher

from veridic.errors import RowError


class Vocabulary:
    def __init__(self, tokenizer: Any, size: int, stops: list[int]) -> None:
        self.size = size
        self.stops = stops
        self._tokenizer = tokenizer
        self._lock = threading.Lock()  # A fast tokenizer is not safe to share between threads.
        self._guide = llguidance.hf.from_tokenizer(tokenizer, n_vocab=max(size, len(tokenizer)), eos_token=stops[0])
        self.pieces = [b"" if self._guide.is_special_token(n) else self._guide.decode_bytes([n]) for n in range(size)]
        specials = [token.content for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(re.escape(text) for text in specials if text.strip()) or r"(?!)")
        self.closers = lru_cache(self._closers)
        self._matchers = lru_cache(maxsize=64)(lambda grammar: LLMatcher(self._guide, grammar, log_level=0))

    def prompt(self, messages: list[dict[str, str]]) -> tuple[list[int], bool]:
        """The tokens of a conversation, and whether its template leaves a think block open for the model."""
        safe = [{**message, "content": self._special.sub(_entity, message["content"])} for message in messages]
        with self._lock:
            try:
                text = self._tokenizer.apply_chat_template(
                    safe, tokenize=False, add_generation_prompt=True, enable_thinking=False
                )
            except TemplateError as error:
                raise RowError("input", f"The model's chat template refuses this conversation: {error}") from None
            tokens = self._tokenizer.encode(text, add_special_tokens=False, verbose=False)
        return tokens, text.rstrip().endswith("<think>")

    def encode(self, text: str) -> list[int]:
        """The tokens of text in the middle of a reply: no space is put before it, and no token is special."""
        return self._guide.tokenize_str(text)

    def encode_markup(self, text: str) -> list[int]:
        with self._lock:
            return list(self._tokenizer.encode(text, add_special_tokens=False))

    def decode(self, tokens: list[int]) -> str:
        with self._lock:
            return str(self._tokenizer.decode(tokens, skip_special_tokens=True))

    def matcher(self, grammar: str) -> LLMatcher:
        matcher: LLMatcher = self._matchers(grammar).deep_copy()
        return matcher

    def allowed(self, matcher: LLMatcher) -> torch.Tensor:
        if matcher.is_error():
            raise RowError("input", f"A field's type cannot be enforced: {matcher.get_error().splitlines()[0]}")
        return torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)[: self.size].bool()

    def _closers(self, pattern: bytes) -> torch.Tensor:
        """The tokens with which a model shows that it is done with a field: an end of turn, or one with `pattern`."""
        closing = re.compile(pattern)
        mask = torch.tensor([closing.search(piece) is not None for piece in self.pieces])
        mask[self.stops] = True
        return mask


def _entity(special: re.Match[str]) -> str:
    return f"&#{ord(special[0][0])};{special[0][1:]}"
