"""The engine for a model behind HTTP. It learns what its server refuses, and whether its model thinks."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

from dspy import lm15

from veridic.digests import digest
from veridic.errors import RowError, UsageError
from veridic.models.call import Call, Reply
from veridic.models.engine import CONCURRENCY, Engine
from veridic.models.prompts.fitting import with_fewer_items
from veridic.models.prompts.form import Slot
from veridic.models.prompts.grammar import ended_at_bounds, grammar_of
from veridic.models.transports import logprobs
from veridic.models.transports.clients import Client, Rejected
from veridic.models.transports.cutting import check_read_whole
from veridic.models.weights.lora import Lora, identity_of
from veridic.settings import Settings

TOP_TOKENS, FEWER_TOP_TOKENS = 20, 5  # Azure allows only the second.
# Settings that a call can do without, and what the user loses with each.
_DISPENSABLE = {
    "temperature": "it sampled at its own",
    "top_p": "it sampled with its own",
    "seed": "its samples will not repeat",
    "logprobs": "labels have no probabilities",
    "grammar": "its replies may leave their form",
}
# The servers that take a grammar, and the fields that hold it. Others would refuse those, or ignore them in silence.
_GRAMMAR_FIELDS: dict[str | None, Callable[[str], dict[str, Any]]] = {
    "vllm": lambda grammar: {"structured_outputs": {"grammar": grammar}},
    "llamacpp": lambda grammar: {"grammar": grammar},
}
_THINKING_OFF: dict[str, Any] = {"chat_template_kwargs": {"enable_thinking": False}}
_FILLS_VLLM = 256  # Requests at once. It runs 128 or more together.
_OVERFLOW = re.compile(
    r"context[ _](?:length|size|window)|maximum (?:model|context) length|max[_-]model[_-]len|n_ctx"
    r"|(?:prompt|input)\b.{0,60}(?:too long|exceeds)|too many tokens|`inputs` tokens",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(r"model.{0,120}(?:not found|does not exist)|(?:unknown|invalid) model|pinned to", re.IGNORECASE)
_FREE_THOUGHT = re.compile(r"\s*<think>\s*[^<\s]")  # A form's own think field opens with another tag.


class HttpEngine(Engine):
    def __init__(self, settings: Settings, client: Client, lora: Lora | None = None) -> None:
        super().__init__(settings, _FILLS_VLLM if client.software == "vllm" else CONCURRENCY)
        self.name = client.model
        self.identity = {
            "model": client.model,
            "server": digest(client.address)[:16],
            "thinking_tokens": settings.thinking_tokens,
            "constrained": settings.constrained,
            "entropy": settings.entropy,
            **identity_of(lora),
        }
        # As in this process, and as students are trained.
        self._always = _THINKING_OFF if client.software in _GRAMMAR_FIELDS else {}
        self.identity |= self._always | ({"served": digest(client.served)[:16]} if client.served else {})
        self._client, self.constrained = client, settings.constrained and client.software in _GRAMMAR_FIELDS
        self._refused: set[str] = set()
        self._thinks = False

    def generate(self, call: Call) -> Reply:
        had_thinking_tokens, was_held = self._thinks, self._takes_grammar(call) and "grammar" not in self._refused
        reply = self._ask(call)
        if reply.thought or _FREE_THOUGHT.match(reply.text):
            self._thinks = True
        # A template that opens a think block leaves it to the model to close, which the grammar forbids.
        gagged = was_held and reply.thought and not (reply.text.strip() or reply.cut_off)
        if gagged:
            self._refused |= {"grammar"}
        if gagged or (reply.cut_off and self._thinks and not had_thinking_tokens and self.settings.thinking_tokens):
            wasted, reply = reply, self._ask(call)
            reply.input_tokens += wasted.input_tokens
            reply.output_tokens += wasted.output_tokens
        return reply

    def _ask(self, call: Call) -> Reply:
        wanted = self._wanted(call)
        thinking_tokens = self.settings.thinking_tokens
        while True:  # Ends: each turn gives up a setting, or halves the thinking tokens.
            options = {name: value for name, value in wanted.items() if name not in self._refused}
            if "logprobs" in options:
                options["top_logprobs"] = FEWER_TOP_TOKENS if "top_logprobs" in self._refused else TOP_TOKENS
            extra = thinking_tokens if self._thinks else 0
            options["max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"] = (
                call.max_tokens + extra
            )
            body = options | self._always
            if "grammar" in options:
                body |= _GRAMMAR_FIELDS[self._client.software](body.pop("grammar"))
            try:
                return self._read(self._client.send(call.messages, body), call, wanted.keys() - options.keys())
            except Rejected as error:
                if extra and error.status == 400 and re.search(r"too large|context length", error.message):
                    thinking_tokens = extra // 2 if extra > call.max_tokens else 0  # The window has no room for all.
                elif not self._learn(error, options):
                    self._fail(error)

    def _wanted(self, call: Call) -> dict[str, Any]:
        scored = self.settings.entropy or any(slot.kind == "label" for slot in call.form)
        wanted = {
            "temperature": call.temperature,
            "top_p": call.top_p,
            "seed": call.own_seed(),
            "logprobs": True if scored else None,
            "grammar": grammar_of(self._held_to(call)) if self._takes_grammar(call) else None,
        }
        return {name: value for name, value in wanted.items() if value is not None}

    def _held_to(self, call: Call) -> list[Slot]:
        return with_fewer_items(call.form, call.max_tokens, self.count)

    def _takes_grammar(self, call: Call) -> bool:
        return bool(call.form) and self.constrained

    def _learn(self, error: Rejected, sent: dict[str, Any]) -> bool:
        """Note the settings that `error` refuses, and say whether there were any."""
        if error.status not in (400, 403, 422, 501) or _OVERFLOW.search(error.message):
            return False
        said = error.message.lower().replace("log probabilities", "logprobs")
        said = re.sub(r"structured[ _]output", "grammar", said)
        refused = {name for name in _DISPENSABLE if name in sent and name in said}
        if "top_logprobs" in said and sent.get("top_logprobs") == TOP_TOKENS:
            refused = {"top_logprobs"}
        if "top_p" in refused:
            refused = {"top_p"}  # Some servers take either this or a temperature, and name both.
        if "max_tokens" in sent and "max_completion_tokens" in said:
            refused.add("max_tokens")
        self._refused |= refused
        self._thinks |= bool(refused & {"temperature", "max_tokens"})  # Reasoning models are the ones that do this.
        return bool(refused)

    def _fail(self, error: Rejected) -> NoReturn:
        complaint = f"answered {error.status}: {error.message.rstrip('.')}."
        said, stored = f"{self._client.address} {complaint}", f"The server {complaint}"  # Results hold no address.
        if error.status in (401, 403):
            raise UsageError(f"{said} {self._client.key_advice}") from None
        if error.status == 402 or "insufficient_quota" in error.message:
            raise UsageError(f"{said} Check the account's credit.") from None
        if error.status == 413 or (error.status != 429 and _OVERFLOW.search(error.message)):
            raise RowError("overflow", f"The prompt does not fit the model. {stored}") from None
        if error.status in (404, 405, 501) or error.status < 400 or _NO_MODEL.search(error.message):
            raise UsageError(f"{said} {self._client.address_advice}") from None
        if error.status in (408, 429) or error.status >= 500:
            raise lm15.ServerError(stored, status=error.status, retry_after=error.retry_after) from None
        raise RowError("server", stored) from None

    def _read(self, response: lm15.Response, call: Call, dropped: set[str]) -> Reply:
        parts, usage, tokens = response.message.parts, response.usage, response.logprobs or ()
        text = "".join(part.text for part in parts if isinstance(part, lm15.TextPart))
        thought = "".join(part.text for part in parts if isinstance(part, lm15.ThinkingPart))
        if response.finish_reason == "content_filter":
            raise RowError("server", "The server's content filter stopped the reply.", text)
        check_read_whole(call.messages, usage.input_tokens, self._counted, text)
        self._thinks |= bool(usage.reasoning_tokens)
        dropped |= {change.field.split(".")[-1] for change in response.adaptations if change.action == "dropped"}
        notes = [f"{self.name} refuses {name}, so {loss}." for name, loss in _DISPENSABLE.items() if name in dropped]
        if self._takes_grammar(call) and "grammar" not in dropped:
            notes += ended_at_bounds(text, self._held_to(call))
        return Reply(
            text=text,
            thought=thought,
            cut_off=response.finish_reason == "length",
            input_tokens=usage.input_tokens or 0,
            output_tokens=usage.output_tokens or 0,
            scores=logprobs.label_scores(tokens, call.form),
            entropies=logprobs.entropies(tokens) if self.settings.entropy else [],
            entropies_exact=False,
            notes=notes,
        )

    def _counted(self, messages: list[dict[str, str]]) -> int | None:
        """A server that refuses a longer prompt does not cut one."""
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        try:
            return self._client.send(messages, {limit: 1, **self._always}).usage.input_tokens
        except Rejected as error:
            if error.status in (408, 429) or error.status >= 500:
                self._fail(error)
            return None
