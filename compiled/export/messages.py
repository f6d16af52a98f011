"""A stage as chat JSON with placeholders. The other formats are made from this one."""

import re
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from typing import Any

import dspy
from dspy.adapters.base import prompt_to_openai_messages
from pydantic import create_model

from veridic.compiled.stages import fit_of
from veridic.models.prompts.adapter import CompactAdapter, tags_of
from veridic.models.prompts.form import Slot, among, form_of, is_bare, tag_of
from veridic.models.prompts.markup import escapes
from veridic.models.prompts.phrasing import phrasing_of
from veridic.programs.flow import FROM_THE_ROW, UNSTATED_RUNS, Flow, Link, flow_for

FORMAT = "veridic-stage"
FORMAT_VERSION = 2  # It adds `repeated`, and the reply's `labels`.

FILLING = [
    "Only the last message has placeholders. It opens with a line `<tag>{{name}}</tag>` for each input.",
    "Write each value as text. A string stays as it is. A list leaves out its empty items: one item stands alone, and "
    "more get a line each, after `- `. An object gets a line `key: value` for each value that is not empty, with "
    "spaces for the key's underscores.",
    "Apply each pattern of `escapes` to the text, in order, so that it cannot close a tag or end a turn.",
    "If the value itself is a list or an object of more than one item, put a line break before and after the text.",
    "Put the text in its placeholder. If it is empty, leave out the line.",
]
_CHOICES = (
    "If `{0}` is not empty, the last message is `last_message_with_{0}`. Its last `{{{{options}}}}` stands for the "
    "{0} and then `more_options`, each once and escaped, with ` | ` between them."
)
_REPEATED = "Each input in `repeated` stands again near the end. Put the same text in its last placeholder."
_CALIBRATED = (
    "The table `calibration` then decides anew. A signal named for a verdict is, except in `grounded`, the natural "
    "logarithm of its score, taken as at least 0.0001. Each line is its offset plus its weighted inputs. The softmax "
    "of the `scores` lines gives the scores, and the highest is the verdict. The logistic function of that verdict's "
    "`confidence` line, at the `margin`, the log-odds of its score, is the confidence."
)
_UNSTATED = "The method's code makes it."


def describe(program: dspy.Module, name: str, about: Mapping[str, Any], sampling: Mapping[str, Any]) -> dict[str, Any]:
    stage, flow = dict(program.named_predictors())[name], _flow(program, about["job"])
    signature, link = stage.signature, flow.stages[name]
    sources = {**FROM_THE_ROW, **link.inputs}
    placeholders: dict[str, Any] = {field: f"{{{{{field}}}}}" for field in signature.input_fields}
    messages = _messages(signature, stage.demos, placeholders, with_options=False)
    rules = list(FILLING)
    variants: dict[str, Any] = {}
    for mark in among(signature.output_fields).values():
        rules.append(_CHOICES.format(mark.field))
        variants["more_options"] = list(mark.also)
        variants[f"last_message_with_{mark.field}"] = _messages(signature, [], placeholders, with_options=True)[-1]
    if (phrasing := phrasing_of(signature.output_fields)) and phrasing.repeated:
        rules.append(_REPEATED)
        variants["repeated"] = phrasing.repeated
    temperatures = [temperature or 0.0 for temperature in flow.temperatures]
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        **about,
        "stage": name,
        "messages": messages,
        **variants,
        "inputs": {field: sources.get(field, _UNSTATED) for field in signature.input_fields},
        "filling": rules,
        "escapes": [{"pattern": pattern, "replacement": text} for pattern, text in escapes(tags_of(signature))],
        "decoding": {"temperature": temperatures[0], **sampling}
        | ({"temperatures": temperatures} if len(temperatures) > 1 else {}),
        "reply": _reply(signature),
        "flow": {"stages": list(flow.stages), "runs": link.runs, "result": flow.result, "tables": flow.tables},
    }


def _flow(program: dspy.Module, job: str) -> Flow:
    """The method's flow, with exactly the stages that `program` has, and with its calibration."""
    import_module(f"veridic.programs.{job}.flows")  # It registers them.
    flow = flow_for(program)
    stages = {name: flow.stages.get(name, Link(UNSTATED_RUNS)) for name, _ in program.named_predictors()}
    if fit := fit_of(program):
        tables = {**flow.tables, "calibration": fit.model_dump()}
        flow = replace(flow, result=f"{flow.result} {_CALIBRATED}", tables=tables)
    return replace(flow, stages=stages)


def _messages(
    signature: type[dspy.Signature], demos: list[Any], placeholders: dict[str, Any], *, with_options: bool
) -> list[dict[str, str]]:
    """The adapter itself writes them, so an export cannot drift from what a run sends."""
    adapter = CompactAdapter()
    *shown, last = prompt_to_openai_messages(adapter.format(signature, demos, {}))
    lines = "\n".join(f"<{tag_of(field)}>{text}</{tag_of(field)}>" for field, text in placeholders.items())
    request = last["content"]
    for mark in among(signature.output_fields).values() if with_options else ():
        request = adapter.format_user_message_content(signature, {mark.field: ["x"]}).partition("\n\n")[2]
        request = "{{options}}".join(request.rsplit(" | ".join(["x", *mark.also]), 1))
    return [*shown, {"role": "user", "content": f"{lines}\n\n{request}"}]


def _reply(signature: type[dspy.Signature]) -> dict[str, Any]:
    form = form_of(signature.output_fields)
    fields: dict[str, Any] = {
        name: (field.annotation, ... if field.is_required() else field.default)
        for name, field in signature.output_fields.items()
    }
    return {
        "schema": create_model("Reply", **fields).model_json_schema(),
        "parsing": _parsing(form, bool(among(signature.output_fields))),
        "patterns": {slot.name: _pattern(slot, is_bare(form)) for slot in form},
    } | ({"labels": form[0].labels} if form[0].labels else {})


def _pattern(slot: Slot, bare: bool) -> str:
    """Its first group is the field. It is written for Python and JavaScript alike, and ignores case."""
    content = "|".join(re.sub(r"[^\w -]", r"\\\g<0>", option) for option in slot.options) or r"[\s\S]+?"
    return rf"^\W*({content})\W*$" if bare else rf"<{slot.tag}>\s*({content})\s*</{slot.tag}>"


def _parsing(form: list[Slot], has_options: bool) -> list[str]:
    rules = [
        "The reply is the label alone. Ignore its case and the marks around it."
        if is_bare(form)
        else "Each field stands between its tags, whose name has hyphens for underscores. The first group of its "
        "pattern, matched without regard to case, is its content."
    ]
    if form[0].labels:
        rules.append("`labels` gives the value that each word stands for.")
    if any(slot.parts for slot in form):
        rules.append("An object's fields nest in the same way. A list repeats its item's fields, or `<item>`.")
    if has_options and len(form) == 1:
        rules.append("With options, the reply is one of them alone, without tags.")
    if all(slot.name != "think" for slot in form):
        rules.append("First drop a leading `<think>` block.")
    return [*rules, "A reply that is cut off, lacks a required field or names two labels is an error, not a verdict."]
