"""The export and the assertion, run by the real promptfoo against a loopback server. `make test-full` installs it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import veridic
from veridic.jobs import JOBS

from support import ROWS
from support.labelled import labelled
from support.server import fill, prompt_of

PROMPTFOO = Path(__file__).parents[2] / "build/promptfoo/node_modules/.bin/promptfoo"
TEMPLATE = 'He wrote "{{ 6 * 7 }}", {% endraw %} {# and #} {{{env.HOME}}} \\n ü\n{'


def promptfoo(config, server, *flags):
    quiet = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")
    environment = {
        "PATH": os.environ["PATH"],
        "PROMPTFOO_PYTHON": sys.executable,
        **{name: value for name, value in os.environ.items() if name.startswith(("HOME", "XDG_", "HF_", "VERIDIC_"))},
        "PROMPTFOO_CONFIG_DIR": str(Path("promptfoo-home").resolve()),
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": "unused",
        # Any other request goes to the scripted server too, which refuses it.
        "HTTPS_PROXY": server.url.removesuffix("/v1"),
        "NO_PROXY": "127.0.0.1",
        **{f"PROMPTFOO_DISABLE_{name}": "1" for name in quiet},
    }
    server.requests.clear()
    command = [PROMPTFOO, "eval", "-c", config, "--no-cache", "--no-write", "--no-table", *flags]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize(
    ("job", "method", "more"),
    [
        ("answer", "direct", {}),
        ("answer", "direct", {"choices": ["Ines", "Tomas"]}),
        ("answer", "cot", {"choices": ["Ines", "Tomas"]}),
        ("verify", "cot", {"context": ["One.", "Two."], "history": ["Hello."]}),
        ("stance", "direct", {}),
    ],
)
def test_promptfoo_sends_what_the_program_sends(cli, server, compile_, job, method, more):
    evidence = JOBS[job].decision.evidence
    compile_(
        job, "--method", method, rows=[{**row, evidence: f"{row[evidence]} {TEMPLATE}"} for row in labelled(job, 24)]
    )
    row, server.script = {**ROWS[job], **more}, fill
    getattr(veridic, job)(**row, program="program.json", **server.options)
    live = server.requests[-1]

    path = Path(cli("export", "program.json", "--format", "promptfoo", "-o", "out").out.strip())
    config = yaml.safe_load(path.read_text())
    variables = {"given_answer" if name == "answer" else name: value for name, value in row.items()}
    config["tests"][0]["vars"] = variables
    path.write_text(json.dumps(config))
    done = promptfoo(path, server)
    assert done.returncode == 0, done.stdout + done.stderr
    (sent,) = server.requests
    assert {name: sent[name] for name in ("messages", "model", "temperature", "max_tokens")} == {
        name: live[name] for name in ("messages", "model", "temperature", "max_tokens")
    }


def test_each_stage_runs_as_exported_and_an_ill_formed_reply_fails(cli, server):
    paths = cli("export", "verify", "--method", "self-resolve", "--format", "promptfoo", "-o", "out").out.split()
    assert [(promptfoo(path, server).returncode, len(server.requests)) for path in paths] == [(0, 1)] * 3
    server.say("Hard to say.")
    assert promptfoo("out/execute.yaml", server).returncode == 100


def test_the_assertion_passes_fails_and_never_passes_without_a_verdict(cli, server):
    options = {"method": "direct", **server.options}

    def test(reply, kind="python"):
        check = {"type": kind, "value": "file://check.py", "config": options}
        return {"vars": {"reply": reply, "context": ["It seats 412.", "It is red."]}, "assert": [check]}

    verdicts = {"Exactly 412.": "correct", "Exactly 421.": "incorrect", "Who knows.": "Hard to say."}
    server.script = lambda body: next(said for reply, said in verdicts.items() if reply in prompt_of(body))
    Path("check.py").write_text("from veridic.integrations.promptfoo import get_assert\n")
    config = {
        "prompts": ["{{reply}}"],
        "providers": ["echo"],
        "defaultTest": {"options": {"disableVarExpansion": True}},
    }
    tests = [*map(test, verdicts), test("Who knows.", "not-python")]
    Path("strict.py").write_text(
        "from veridic.integrations.promptfoo import get_assert\n"
        f"def get_transform(output, context): return get_assert(output, context | {{'config': {options!r}}})"
    )
    strict = [{"type": "javascript", "transform": "file://strict.py", "value": "output"}]
    tests += [test(reply) | {"assert": strict} for reply in verdicts]
    Path("config.json").write_text(json.dumps({**config, "tests": tests}))
    done = promptfoo("config.json", server, "-o", "out.json")
    assert done.returncode == 100, done.stdout + done.stderr
    rows = sorted(json.loads(Path("out.json").read_text())["results"]["results"], key=lambda row: row["testIdx"])
    grades = [row["gradingResult"] for row in rows[:4]]
    assert [row["failureReason"] for row in rows[4:]] == [0, 1, 2]  # None, a failed assertion, and an error.
    assert "does not support" in rows[5]["gradingResult"]["reason"]
    assert [(grade["pass"], grade["score"]) for grade in grades] == [(True, 1), (False, 0), (False, 0), (False, 0)]
    assert "does not support" in grades[1]["reason"]
    assert ["RowError" in grade["reason"] for grade in grades] == [False, False, True, True]
