"""A stage as a page to read, with what compiling changed."""

import difflib
import json
import re
from collections.abc import Iterator
from typing import Any

from veridic.compiled.artifact import Artifact


def as_markdown(stage: dict[str, Any], artifact: Artifact | None, original_instructions: str) -> str:
    flow, reply, decoding = stage["flow"], stage["reply"], stage["decoding"]
    *demos, last = stage["messages"]
    blocks = [
        f"<!-- {stage['format']} {stage['format_version']} -->",
        f"# {stage['job']}, {stage['method']}: {stage['stage']}",
        "## What compiling changed",
        *(_changes(stage["stage"], artifact, original_instructions) if artifact else ["This method is not compiled."]),
        "## Prompt",
        _fenced(last["content"]),
        *(
            block
            for name, message in stage.items()
            if name.startswith("last_message_with_")
            for block in (f"With {name.rpartition('_')[2]} (`{name}`):", _fenced(message["content"]))
        ),
        "## Demos" if demos else "",
        "These turns come before the prompt." if demos else "",
        *(f"**{message['role']}**\n\n{_fenced(message['content'])}" for message in demos),
        "## How the stages connect",
        f"Stages: {', '.join(flow['stages'])}. This one runs: {flow['runs']} {flow['result']}",
        "\n".join(
            ["| Input | Comes from |", "| --- | --- |", *(f"| `{k}` | {v} |" for k, v in stage["inputs"].items())]
        ),
        *(f"`{name}`:\n\n{_json(table)}" for name, table in flow["tables"].items()),
        "## Filling",
        _listed(stage["filling"]),
        f"`more_options`: {', '.join(stage['more_options'])}." if "more_options" in stage else "",
        f"`repeated`: {', '.join(stage['repeated'])}." if "repeated" in stage else "",
        f"`escapes`:\n\n{_json(stage['escapes'])}",
        "## Decoding",
        _json(decoding),
        "## Reply",
        _listed(reply["parsing"]),
        _json({name: reply[name] for name in ("patterns", "labels", "schema") if name in reply}),
    ]
    return "\n\n".join(filter(None, blocks))


def _changes(name: str, artifact: Artifact, original: str) -> Iterator[str]:
    stage, scores = artifact.stages[name], artifact.scores
    changed = stage.instructions != original
    yield f"Demos added: {len(stage.demos)}. The instructions {'changed:' if changed else 'are as they were.'}"
    if artifact.calibration:
        yield "A calibration was fitted: see the table `calibration`."
    if changed:
        lines = difflib.ndiff(original.splitlines(), stage.instructions.splitlines())
        yield _fenced("\n".join(line for line in lines if not line.startswith("?")), "diff")
    if not (artifact.optimizer and scores):
        return
    facts = [f"optimizer: {artifact.optimizer.name}", f"model: {artifact.model.name}"]
    for side, metrics in (("before", scores.before), ("after", scores.after)):
        if score := metrics.get(scores.metric):
            facts.append(f"{scores.metric} {side}: {score.value:.2f} [{score.low:.2f}, {score.high:.2f}], n={score.n}")
    yield _fenced("\n".join([*facts, *artifact.warnings]))


def _fenced(text: str, language: str = "text") -> str:
    """Its fence is longer than any run of backticks inside, so that a user's text cannot end it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"


def _json(value: Any) -> str:
    return _fenced(json.dumps(value, indent=2, ensure_ascii=False), "json")


def _listed(lines: list[str]) -> str:
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))
