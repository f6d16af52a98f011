"""A student's README.md: what it is for, how to run it, and its data, settings and scores."""

import json
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from veridic.compiled.student import Student
from veridic.eval.layout import figures, label
from veridic.models.weights.lora import HEADS, WORDING
from veridic.train.distill.comparing import GAIN

_VLLM_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # All that its --max-lora-rank takes.


def commands(student: Student, folder: Path) -> list[str]:
    """To run it here and, for a chat model, on a server."""
    here = shlex.join(["veridic", student.job, "FILE", "--adapter", str(folder)])
    if student.stages:
        return [here]
    rank = next((each for each in _VLLM_RANKS if each >= int(str(student.training["rank"]))), _VLLM_RANKS[-1])
    lora = ["--enable-lora", "--max-lora-rank", str(rank), "--lora-modules", f"{folder.resolve().name}={folder}"]
    return [
        here,
        shlex.join(["vllm", "serve", student.model.name, *lora]),
        f"{here} --base-url http://localhost:8000/v1",
    ]


def card(student: Student, folder: Path, auto_class: str) -> Iterator[str]:
    name, base = folder.resolve().name, student.model.name
    yield f"---\nlibrary_name: peft\nbase_model: {json.dumps(base)}\ntags: [lora, veridic]\n---\n\n# {name}\n"
    yield f"A LoRA adapter for `{base}`, made by `veridic distill` for `{student.job}`"
    yield f"with the method `{student.method}`. It expects Veridic's wording of the input.\n"
    yield "\n".join(["```sh", *commands(student, Path(name)), "```\n"])
    yield f"```python\nfrom peft import PeftModel\nfrom transformers import {auto_class}\n"
    yield f"base = {auto_class}.from_pretrained({json.dumps(base)})"
    yield f"model = PeftModel.from_pretrained(base, {json.dumps(name)}).merge_and_unload()\n```\n"
    if (folder / HEADS).exists():
        yield f"That gives the encoder alone. Veridic also reads `{HEADS}` and `{WORDING}`.\n"
    yield from ["## Data\n", *_listed(student.data), "\n## Training\n", *_listed(student.training)]
    if student.scores:
        yield "\n## Scores\n\nOn rows kept aside from the same source, with 95% intervals.\n"
        systems = {system: scores for system, scores in student.scores.items() if system != GAIN}
        yield f"| | {' | '.join(systems)} |\n|{' --- |' * (len(systems) + 1)}"
        for metric in dict.fromkeys(metric for scores in systems.values() for metric in scores):
            cells = ["{} ({}–{})".format(*figures(each[metric])) if metric in each else "" for each in systems.values()]
            yield f"| {label(metric)} | {' | '.join(cells)} |"
        yield from (f"\n{line}" for line in gain_in_words(student))


def gain_in_words(student: Student) -> Iterator[str]:
    for metric, gain in student.scores.get(GAIN, {}).items():
        value, low, high = figures(gain, "+")
        yield f"Gain in {label(metric)} on {gain.n} rows: {value}, with a paired 95% interval of {low} to {high}."


def counted(counts: Mapping[str, Any]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items()) or "none"


def _listed(facts: Mapping[str, Any]) -> Iterator[str]:
    for name, value in facts.items():
        if value is not None:
            yield f"- {name.replace('_', ' ').capitalize()}: {counted(value) if isinstance(value, dict) else value}"
