"""The public surface, a line for each promise. `make docs` adds the new ones to tests/promises/surface.txt."""

import inspect
from pathlib import Path
from types import SimpleNamespace

import typer

import veridic
from veridic.cli.main import app
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.summary import metric_names
from veridic.evidence.index import Index
from veridic.integrations import assertions, promptfoo, ray, rewards
from veridic.jobs import JOBS
from veridic.server.app import app_of
from veridic.settings import SHIPPED, Settings
from veridic.types import Passage

PINNED = Path(__file__).parent.parent / "promises" / "surface.txt"
MEMBERS = {
    veridic.Checker: ["__call__", "batch", "acall", "abatch"],
    rewards.Supported: ["__init__", "__call__", "reward"],
    Index: ["open", "from_passages", "search", "save", "__len__"],
}


def parameters(name, function):
    yield name
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        where = f"at {place}" if each.kind is each.POSITIONAL_OR_KEYWORD else each.kind.description
        default = "" if each.default is each.empty else f" = {each.default!r}"
        if each.name != "self":
            yield f"{name}: {each.name}{default}, {where}"


def python():
    for name in veridic.__all__:
        member = getattr(veridic, name)
        yield from parameters(f"veridic.{name}", member) if inspect.isfunction(member) else [f"veridic.{name}"]
    for function in (assertions.assert_supported, promptfoo.get_assert, ray.run):
        yield from parameters(f"{function.__module__}.{function.__name__}", function)
    programs = {method.program: ["__init__", "forward"] for job in JOBS.values() for method in job.methods.values()}
    for kind, names in (MEMBERS | programs).items():
        for name in names:
            yield from parameters(f"{kind.__module__}.{kind.__name__}.{name}", getattr(kind, name))
    yield from (f"option {name} = {field.default!r}" for name, field in Settings.model_fields.items())


def results():
    schema = veridic.Result.model_json_schema()
    for name, model in {"Result": schema, "Passage": Passage.model_json_schema(), **schema["$defs"]}.items():
        yield from (f"field {name}.{field}" for field in model["properties"])


def names():
    for job in JOBS.values():
        yield from (f"{job.name}: column {name}" for name in job.inputs.model_fields)
        yield from (f"{job.name}: verdict {name}" for name in job.labels)
        yield from (f"{job.name}: method {name}" for name in job.methods)
        yield from (f"{job.name}: metric {name}" for name in metric_names(job.name))
    yield from (f"benchmark {name}" for name in BENCHMARKS)
    yield from (f"shipped {file.stem}" for file in SHIPPED.glob("*.json"))


def flags():
    for name, command in typer.main.get_command(app).commands.items():
        for place, each in enumerate(command.params):
            spellings = [*each.opts, *each.secondary_opts] if each.param_type_name == "option" else [f"at {place}"]
            yield from (f"command {name}: {flag}" + ", required" * each.required for flag in spellings)


def routes():
    described = app_of({name: SimpleNamespace(job=job) for name, job in JOBS.items()}, None, 1).openapi()
    for path, verbs in described["paths"].items():
        yield from (f"route {verb.upper()} {path}" for verb in verbs)
        if body := described["components"]["schemas"].get({"/shares": "Count"}.get(path, path[1:].title())):
            for field in body["properties"]:
                yield f"route POST {path}: {field}" + ", required" * (field in body["required"])


def surface():
    return {line for part in (python, results, names, flags, routes) for line in part()}


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | surface())), encoding="utf-8")
