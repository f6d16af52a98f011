"""Fills an exported stage by the rules that it states. Run as a script, so that it cannot lean on DSPy or Veridic."""

import json
import re
import sys
from pathlib import Path


def as_text(value):
    if isinstance(value, list):
        items = [text for item in value if (text := as_text(item))]
        return items[0] if len(items) == 1 else "\n".join(f"- {item}" for item in items)
    if isinstance(value, dict):
        return "\n".join(f"{key.replace('_', ' ')}: {as_text(item)}" for key, item in value.items() if as_text(item))
    return value


def fill(stage, values):
    def escaped(text):
        for rule in stage["escapes"]:
            text = re.sub(rule["pattern"], rule["replacement"], text)
        return text

    *demos, last = stage["messages"]
    listed = next((name for name, value in values.items() if value and f"last_message_with_{name}" in stage), None)
    last = stage.get(f"last_message_with_{listed}", last)
    *lines, rest = last["content"].split("\n", len(stage["inputs"]))
    if listed:
        options = dict.fromkeys([*values[listed], *stage["more_options"]])
        rest = " | ".join(map(escaped, options)).join(rest.rsplit("{{options}}", 1))
    filled = []
    for name, line in zip(stage["inputs"], lines, strict=True):
        value = values[name]
        text = escaped(as_text(value))
        pad = "\n" if text and not isinstance(value, str) and len(value) > 1 else ""
        if name in stage.get("repeated", ()):
            rest = f"{pad}{text}{pad}".join(rest.rsplit(f"{{{{{name}}}}}", 1))
        if text:
            filled.append(line.replace(f"{{{{{name}}}}}", f"{pad}{text}{pad}"))
    return [*demos, {**last, "content": "\n".join([*filled, rest])}]


if __name__ == "__main__":
    calls = json.load(sys.stdin)
    print(json.dumps([fill(json.loads(Path(path).read_text(encoding="utf-8")), values) for path, values in calls]))
    assert not {"dspy", "veridic"} & sys.modules.keys()
