"""A stage as a promptfoo configuration: `promptfoo eval -c FILE`."""

import json
import re
from typing import Any

import yaml

_INPUT = re.compile(r"<([\w-]+)>\{\{(\w+)\}\}</\1>\n")
_VARIANT = "last_message_with_"
_BARE = r"{}.toLowerCase().replace(/^[\s*_]+|[\s*_.]+$/g, '')"
_VALUE = (
    "{% if VALUE is string %}{{ VALUE }}{% elif VALUE | length == 1 %}{{ VALUE[0] }}"
    "{% else %}\n{% for item in VALUE %}- {{ item }}\n{% endfor %}{% endif %}"
)


def as_promptfoo(stage: dict[str, Any], model: str) -> str:
    """promptfoo reads OPENAI_BASE_URL and OPENAI_API_KEY, so the file holds neither."""
    *demos, last = stage["messages"]
    template = _template(last["content"], stage["inputs"])
    for name in stage.get("repeated", ()):
        template = _VALUE.replace("VALUE", name).join(template.rsplit(_literal(f"{{{{{name}}}}}"), 1))
    listed = next((name.removeprefix(_VARIANT) for name in stage if name.startswith(_VARIANT)), None)
    if listed:
        variant = _template(stage[_VARIANT + listed]["content"], stage["inputs"])
        options = " | ".join([f"{{{{ {listed} | join(' | ') }}}}", *stage["more_options"]])
        variant = options.join(variant.rsplit(_literal("{{options}}"), 1))
        template = f"{{% if {listed} | length %}}{variant}{{% else %}}{template}{{% endif %}}"
    messages = [{**demo, "content": _literal(demo["content"])} for demo in demos] + [{**last, "content": template}]
    decoding = {name: value for name, value in stage["decoding"].items() if name != "temperatures"}
    checks = [
        {"type": "javascript", "metric": field, "value": _check(stage, pattern, listed)}
        for field, pattern in stage["reply"]["patterns"].items()
    ]
    example = {field: f"Your {field} here" for field in stage["inputs"] if field not in ("history", "choices")}
    example_lists = {listed: ["One option", "Another"]} if listed in example else {}
    config = {
        "description": f"Veridic {stage['job']}, {stage['method']}: {stage['stage']}",
        "prompts": [{"label": stage["stage"], "raw": json.dumps(messages, indent=1, ensure_ascii=False)}],
        "providers": [{"id": f"openai:chat:{_plain_name(model)}", "config": decoding}],
        "defaultTest": {"options": {"disableVarExpansion": True}, "assert": checks},  # A list is one row's passages.
        "tests": [{"vars": example | example_lists}],
    }
    about = {
        name: stage[name] for name in ("format", "format_version", "inputs", "filling", "decoding", "reply", "flow")
    }
    comment = yaml.safe_dump(json.loads(json.dumps(about)), sort_keys=False, width=116)
    return "".join(f"# {line}\n" for line in comment.splitlines()) + yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, width=116, allow_unicode=True
    )


def _check(stage: dict[str, Any], pattern: str, listed: str | None) -> str:
    """In JavaScript. Where the answer is the only field and the row has choices, the reply is one of them alone."""
    tagged = f"new RegExp({json.dumps(pattern)}, 'i').test(output)"
    if not listed or len(stage["reply"]["patterns"]) > 1:
        return tagged
    options = f"[...context.vars.{listed}, ...{json.dumps(stage['more_options'])}]"
    alone = f"{options}.some(option => {_BARE.format('String(option)')} === {_BARE.format('output')})"
    return f"context.vars.{listed}?.length ? {alone} : {tagged}"


def _template(content: str, inputs: dict[str, str]) -> str:
    """The last message in Nunjucks, where an input is a string or a list of them, and an empty one has no line."""
    lines, position = [], 0
    for _ in inputs:
        line = _INPUT.match(content, position)
        assert line is not None
        tag, name = line.groups()
        lines.append(f"{{% if {name} | length %}}<{tag}>{_VALUE.replace('VALUE', name)}</{tag}>\n{{% endif %}}")
        position = line.end()
    return "".join(lines) + _literal(content[position:])


def _literal(text: str) -> str:
    """Text that Nunjucks gives back as it is. A demo may hold anything, and a template can run code."""
    return re.sub(r"\{(?=[{%#]|$)|(?<=#)\}", lambda brace: f"{{{{ '{brace[0]}' }}}}", text)


def _plain_name(model: str) -> str:
    return re.sub(r"[^\w./:@+-]", "_", model)  # promptfoo renders a provider's id as a template too.


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)
