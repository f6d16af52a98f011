"""A stage as a promptfoo configuration: `promptfoo eval -c FILE`."""

import json
import re
from typing import Any

import yaml

_INPUT = re.compile(r"<([\w-]+)>\{\{(\w+)\}\}</\1>\n")
_BARE = r"{}.toLowerCase().replace(/^[\s*_]+|[\s*_.]+$/g, '')"
_VALUE = (
    "{% if VALUE is string %}{{ VALUE }}{% elif VALUE | length == 1 %}{{ VALUE[0] }}"
    "{% else %}\n{% for item in VALUE %}- {{ item }}\n{% endfor %}{% endif %}"
)


def as_promptfoo(stage: dict[str, Any], model: str) -> str:
    """promptfoo reads OPENAI_BASE_URL and OPENAI_API_KEY, so the file holds neither."""
    *demos, last = stage["messages"]
    template = _template(last["content"], stage["inputs"])
    for name, message in stage.items():
        if name.startswith("last_message_with_"):
            field, variant = name.rpartition("_")[2], _template(message["content"], stage["inputs"])
            options = " | ".join([f"{{{{ {field} | join(' | ') }}}}", *stage["more_options"]])
            variant = options.join(variant.rsplit(_literal("{{options}}"), 1))
            template = f"{{% if {field} | length %}}{variant}{{% else %}}{template}{{% endif %}}"
    messages = [{**demo, "content": _literal(demo["content"])} for demo in demos] + [{**last, "content": template}]
    decoding = {name: value for name, value in stage["decoding"].items() if name != "temperatures"}
    checks = [
        {"type": "javascript", "metric": field, "value": _check(stage, pattern)}
        for field, pattern in stage["reply"]["patterns"].items()
    ]
    example = {field: f"Your {field} here" for field in stage["inputs"] if field not in ("history", "choices")}
    config = {
        "description": f"Veridic {stage['job']}, {stage['method']}: {stage['stage']}",
        "prompts": [{"label": stage["stage"], "raw": json.dumps(messages, indent=1, ensure_ascii=False)}],
        "providers": [{"id": f"openai:chat:{_plain_name(model)}", "config": decoding}],
        "defaultTest": {"options": {"disableVarExpansion": True}, "assert": checks},  # A list is one row's passages.
        "tests": [{"vars": example}],
    }
    about = {
        name: stage[name] for name in ("format", "format_version", "inputs", "filling", "decoding", "reply", "flow")
    }
    comment = yaml.safe_dump(json.loads(json.dumps(about)), sort_keys=False, width=116)
    return "".join(f"# {line}\n" for line in comment.splitlines()) + yaml.dump(
        config, Dumper=_Dumper, sort_keys=False, width=116, allow_unicode=True
    )


def _check(stage: dict[str, Any], pattern: str) -> str:
    """In JavaScript. Where the answer is the only field and the row has choices, the reply is one of them alone."""
    tagged = f"new RegExp({json.dumps(pattern)}, 'i').test(output)"
    if "more_options" not in stage or len(stage["reply"]["patterns"]) > 1:
        return tagged
    options = f"[...context.vars.choices, ...{json.dumps(stage['more_options'])}]"
    alone = f"{options}.some(option => {_BARE.format('String(option)')} === {_BARE.format('output')})"
    return f"context.vars.choices?.length ? {alone} : {tagged}"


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
