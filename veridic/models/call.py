"""A request and its reply as the engines see them, and their DSPy forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

from dspy.lm15 import Message, Request, Response, TextPart, ThinkingPart, Usage
from pydantic import BaseModel, Field

from veridic.digests import digest
from veridic.errors import RowError
from veridic.models.prompts.form import Slot

DEFAULT_MAX_TOKENS = 1024

# These reach the engine beside the request. As its options, DSPy would convert and check them at each call.
FORM: ContextVar[list[Slot] | None] = ContextVar("veridic_form", default=None)
DRAW: ContextVar[str | None] = ContextVar("veridic_draw", default=None)


@contextmanager
def setting(variable: ContextVar[Any], value: object) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


class Call(BaseModel):
    """Everything about a request that can change its reply."""

    messages: list[dict[str, str]]
    max_tokens: int = DEFAULT_MAX_TOKENS
    temperature: float = 0.0
    top_p: float | None = None
    form: list[Slot] = []
    draw: str | None = None  # Tells apart the samples of one prompt, so that votes stay votes.
    seed: int | None = None

    @classmethod
    def of(cls, request: Request, seed: int | None) -> Self:
        config = request.config
        messages = [{"role": "system", "content": request.system}] if request.system else []
        for message in request.messages:
            if not all(isinstance(part, TextPart) for part in message.parts):
                raise RowError("input", "Veridic's models read text only.")
            messages.append({"role": message.role, "content": "".join(part.text for part in message.parts)})
        sampled = bool(config.temperature)
        return cls(
            messages=messages,
            max_tokens=config.max_tokens or DEFAULT_MAX_TOKENS,
            temperature=config.temperature or 0.0,
            top_p=config.top_p if sampled else None,
            form=FORM.get() or [],
            draw=DRAW.get() if sampled else None,
            seed=seed if sampled else None,
        )

    def own_seed(self) -> int | None:
        """The run's seed, made particular to this sample: with one seed for all, every vote would be the same."""
        return None if self.seed is None else int(digest(self.model_dump(mode="json"))[:7], 16)


class Reply(BaseModel):
    text: str
    thought: str = ""
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    scores: dict[str, float] | None = None  # Of the form's last label.
    entropies: list[float] = Field(default_factory=list)
    entropies_exact: bool = True
    notes: list[str] = Field(default_factory=list)

    def as_response(self, model: str, cached: bool) -> Response:
        parts = (ThinkingPart(self.thought), TextPart(self.text)) if self.thought else (TextPart(self.text),)
        return Response(
            id=None,
            model=model,
            message=Message(role="assistant", parts=parts),
            finish_reason="length" if self.cut_off else "stop",
            usage=Usage() if cached else Usage(input_tokens=self.input_tokens, output_tokens=self.output_tokens),
            provider_data={"scores": self.scores},
        )
