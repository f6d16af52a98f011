"""Scripted chat models as readers of `grounded`."""

import re

from support.server import fill, prompt_of

_NAME = re.compile(r"Ines|Tomas|Tom\b")


def field(body, name):
    return re.search(rf"<{name}>(.*?)</{name}>", prompt_of(body), re.S)[1]


def reading_names(body):
    """For `answer`: a text gives the first name in it, and supports every name in it. Tom is Tomas."""
    prompt = prompt_of(body)
    if "<evidence>" in prompt:
        named = _NAME.findall(field(body, "claim"))
        return "correct" if named and named[-1] in _NAME.findall(field(body, "evidence")) else "incorrect"
    if "<first>" in prompt:
        return "yes" if field(body, "first")[:3] == field(body, "second")[:3] else "no"
    if "<sentence>" in prompt:
        return "yes"
    name = next(iter(_NAME.findall(field(body, "passage"))), "unanswerable")
    if "<choices>" in prompt or "<options>" in prompt:
        return name if name in prompt.rpartition("</question>")[2] else fill(body)
    return fill(body, phrase=name, answer=name)
