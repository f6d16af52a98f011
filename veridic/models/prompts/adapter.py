"""The compact adapter: inputs first, then the instructions, then the form of the reply, and nothing else."""

import asyncio
from typing import Any

import dspy
from cachetools.func import lru_cache
from dspy.adapters.base import Prompt
from dspy.lm15 import Message, Response, TextPart, ThinkingPart
from dspy.utils.exceptions import AdapterParseError
from pydantic import TypeAdapter, ValidationError

from veridic.errors import RowError
from veridic.models.call import FORM, setting
from veridic.models.lm import ChatModel
from veridic.models.prompts.form import Slot, among, form_of, tag_of, walk
from veridic.models.prompts.markup import escape, unescape
from veridic.models.prompts.parsing import Unreadable, read_reply
from veridic.models.prompts.phrasing import phrasing_of
from veridic.models.prompts.rendering import render_form, render_inputs, render_reply, render_value

SignatureType = type[dspy.Signature]


class UnreadableReply(AdapterParseError):
    """DSPy's parse error, which its optimizers know, with the cause in a line of its own."""

    def __init__(self, signature: SignatureType, reply: str, cause: str) -> None:
        super().__init__("CompactAdapter", signature, reply, message=cause)
        self.cause = cause


@lru_cache(256)
def _whole_form(signature: SignatureType) -> list[Slot]:
    """Shared by all calls, so nothing may change it."""
    return form_of(signature.output_fields)


@lru_cache(256)
def tags_of(signature: SignatureType) -> frozenset[str]:
    slots = walk(_whole_form(signature))
    return frozenset([*map(tag_of, signature.input_fields), *(slot.tag for slot in slots)])


@lru_cache(256)
def _validator(signature: SignatureType, name: str) -> TypeAdapter[Any]:
    return TypeAdapter(signature.output_fields[name].annotation)


def _form_for(signature: SignatureType, values: dict[str, Any]) -> list[Slot]:
    """The form for one call or demo. Each has its own options, and a demo is asked only for the fields that it has."""
    form, marks = form_of(signature.output_fields), among(signature.output_fields)
    for slot in form:
        if slot.name in marks:
            slot.options = marks[slot.name].options(values)
            slot.kind, slot.given = "label" if slot.options else "text", bool(slot.options)
    return [slot for slot in form if slot.name in values] or form


def _request(signature: SignatureType, values: dict[str, Any]) -> str:
    """The words that ask for a reply's form."""
    form = _form_for(signature, values)
    for slot in walk(form):
        slot.options = [escape(option, tags_of(signature)) for option in slot.options]  # They can be a user's choices.
    return render_form(form)


@lru_cache(256)
def _usual_request(signature: SignatureType) -> str:
    return _request(signature, {})


class CompactAdapter(dspy.ChatAdapter):
    """Writes no system message, so that the stages of a row share their prompt up to the end of its long inputs.

    A label's probabilities, where the engine gives them, arrive as `scores` on the prediction.
    """

    def __init__(self) -> None:
        super().__init__(use_json_adapter_fallback=False)  # The fallback is a silent second paid call.

    def __call__(
        self,
        lm: dspy.BaseLM,
        lm_kwargs: dict[str, Any],
        signature: SignatureType,
        demos: list[dict[str, Any]],
        inputs: dict[str, Any],
    ) -> list[dict[str, Any]]:
        with setting(FORM, _whole_form(signature)):
            return list(super().__call__(lm, lm_kwargs, signature, demos, inputs))

    async def acall(self, lm: dspy.BaseLM, *arguments: Any, **named: Any) -> list[dict[str, Any]]:
        if isinstance(lm, ChatModel):
            return await asyncio.to_thread(self, lm, *arguments, **named)
        return list(await super().acall(lm, *arguments, **named))

    def format(self, signature: SignatureType, demos: list[dict[str, Any]], inputs: dict[str, Any]) -> Prompt:
        # Messages are built from plain text: DSPy's own builder expands markers found in it.
        messages = []
        for demo in demos:
            if reply := self.format_assistant_message_content(signature, demo):
                messages += [Message.user(self.format_user_message_content(signature, demo)), Message.assistant(reply)]
        return Prompt(messages=(*messages, Message.user(self.format_user_message_content(signature, inputs))))

    def format_system_message(self, signature: SignatureType) -> str:
        return ""

    def format_user_message_content(self, signature: SignatureType, inputs: dict[str, Any], **_: Any) -> str:
        tags = tags_of(signature)
        shown = {name: inputs[name] for name in signature.input_fields if name in inputs}
        if phrasing := phrasing_of(signature.output_fields):
            asked = phrasing.filled(
                {name: render_value(shown[name], tags) for name in phrasing.repeated if name in shown}
            )
        elif inputs.keys().isdisjoint(signature.output_fields) and not among(signature.output_fields):
            asked = _usual_request(signature)
        else:
            asked = _request(signature, inputs)
        return f"{render_inputs(shown, tags)}\n\n{signature.instructions}\n{asked}".lstrip()

    def format_assistant_message_content(self, signature: SignatureType, outputs: dict[str, Any], **_: Any) -> str:
        return render_reply(_form_for(signature, outputs), outputs, tags_of(signature))

    def parse(self, signature: SignatureType, completion: str) -> dict[str, Any]:
        tags = tags_of(signature)
        try:
            values = read_reply(completion, _whole_form(signature), lambda text: unescape(text, tags))
            return {name: _validator(signature, name).validate_python(value) for name, value in values.items()}
        except Unreadable as error:
            raise UnreadableReply(signature, completion, str(error)) from None
        except ValidationError as error:
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc'])) or 'a field'}: {problem['msg'].lower()}"
            raise UnreadableReply(signature, completion, cause) from None

    def _call_postprocess(
        self, processed_signature: SignatureType, original_signature: SignatureType, responses: list[Response]
    ) -> list[dict[str, Any]]:
        replies = [_whole(response, processed_signature) for response in responses]
        values = super()._call_postprocess(processed_signature, original_signature, replies)
        scores = [(response.provider_data or {}).get("scores") for response in responses]
        if "scores" in original_signature.output_fields or not all(scores):
            return values
        labels = _whole_form(processed_signature)[-1].labels
        scores = [{labels.get(option, option): share for option, share in own.items()} for own in scores if own]
        return [{**value, "scores": score} for value, score in zip(values, scores, strict=True)]


def _whole(response: Response, signature: SignatureType) -> Response:
    """The reply to parse. DSPy would accept one that was cut off, and parse what there is."""
    text = "".join(part.text for part in response.message.parts if isinstance(part, TextPart))
    thought = "".join(part.text for part in response.message.parts if isinstance(part, ThinkingPart))
    if response.finish_reason == "length":
        fix = "--thinking-tokens" if thought and not text else "--max-tokens"
        raise RowError("cut_off", f"The reply was cut off at its token limit. Raise {fix}.", text or thought)
    if not text.strip():
        raise RowError("empty", f"The model's reply was empty{' apart from its thinking' * bool(thought)}.", thought)
    if thought and "think" in signature.output_fields and "<think>" not in text:
        # A server with a reasoning parser takes our own <think> field out of the reply.
        message = Message.assistant(f"<think>{thought}</think>{text}")
        return Response(response.id, response.model, message, response.finish_reason, response.usage)
    return response
