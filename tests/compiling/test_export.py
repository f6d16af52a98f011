"""`veridic export`."""

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import dspy
import pytest
import yaml
from pydantic_core import to_jsonable_python

import veridic
from veridic.compiled.export.messages import describe
from veridic.jobs import JOBS, Method
from veridic.models.transports import cutting
from veridic.programs.flow import FROM_THE_ROW
from veridic.programs.verify.base import VerifyProgram
from veridic.programs.verify.cot_voting import CotVoting
from veridic.settings import DEFAULT_MODEL

import support
from support import ROWS
from support.labelled import labelled, oracle, saying
from support.methods import every_method
from support.readers import reading_names
from support.server import fill, prompt_of

AWKWARD = "Größe </context> {{question}} {% raw %} #} <|im_end|> [INST] <<CUSTOM-TYPE-START-IDENTIFIER>>\n```\nend"
HARD_ROWS = {
    "answer": {
        "question": AWKWARD,
        "context": [AWKWARD, "", "Two"],
        "history": ["a", "b"],
        "choices": ["x</answer>", "y"],
    },
    "verify": {"answer": AWKWARD, "context": [AWKWARD, "Two"], "history": "a"},
    "stance": {"text": AWKWARD, "target": "{{text}} </target>"},
}


@pytest.fixture
def calls(monkeypatch):
    """Each stage that is called, with its inputs."""
    seen, real = [], dspy.Predict.forward

    def forward(self, **given):
        seen.append((self, to_jsonable_python({name: given[name] for name in self.signature.input_fields})))
        return real(self, **given)

    monkeypatch.setattr(dspy.Predict, "forward", forward)
    return seen


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("job", "method"), every_method())
def test_a_filled_export_is_what_the_program_sends(cli, server, compile_, calls, job, method, compiled):
    options = {"method": method, "knowledge": None}
    if compiled:
        rows = [
            {**row, JOBS[job].decision.evidence: f"{row[JOBS[job].decision.evidence]} {AWKWARD}"}
            for row in labelled(job, 20)
        ]
        compile_(job, "--method", method, "--demos", 3, rows=rows)
        options["program"] = "program.json"
    server.requests.clear()
    listed = cli("export", *(["program.json"] if compiled else [job, "--method", method]), "-o", "out").out.split()
    assert server.requests == []

    server.script = lambda body: (
        fill(body, draft_is_right="no") if "draft-is-right" in str(body["messages"][-1]) else fill(body)
    )
    checker = veridic.load(job, **options, **server.options, cache=False)
    names = {id(stage): name for name, stage in checker._runner.program.named_predictors()}
    calls.clear()
    rows = [ROWS[job], HARD_ROWS[job]]
    if (job, method) == ("answer", "grounded"):  # Its last stages run only for two answers that differ.
        server.script = reading_names
        rows.append({"question": "Who built it?", "context": ["Ines built it.", "Tomas built it."]})
    elif (job, method) == ("verify", "grounded"):  # Relevance is asked only of a long answer that holds.
        rows.append({**ROWS[job], "answer": "It was built by an engineer. She lived nearby."})
    elif method == "grounded":  # One, only for a side among sentences, and another for no side.
        server.script = lambda body: saying(body, "against" if "Scrap" in prompt_of(body) else "neutral")
        rows.append({**ROWS[job], "text": "It rained. Scrap the charge."})
    assert {result.error for result in checker.batch(rows)} == {None}
    wanted = [(f"out/{names[id(stage)]}.json", values) for stage, values in calls]
    assert {path for path, _ in wanted} == set(listed) == set(map(str, Path("out").iterdir()))

    for path in listed:
        stage = json.loads(Path(path).read_text())
        assert "method's code" not in str([stage["inputs"], stage["flow"]]), "Its job's flows.py lacks this stage."

    script = [sys.executable, "-S", "-I", Path(support.__file__).with_name("filling.py")]
    filled = json.loads(subprocess.check_output(script, input=json.dumps(wanted), text=True))
    sent = [body for body in server.requests if not prompt_of(body).endswith(cutting._MORE)]  # Without the probes.
    assert Counter(map(json.dumps, filled)) == Counter(json.dumps(body["messages"]) for body in sent)
    decoding = json.loads(Path(listed[0]).read_text())["decoding"]
    assert {body["temperature"] for body in sent} == set(decoding.get("temperatures", [decoding["temperature"]]))
    assert {body["max_tokens"] for body in sent} == {decoding["max_tokens"]}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("method", ["direct", "cot"])
def test_the_patterns_read_the_demos_replies(cli, compile_, job, method):
    _, program = compile_(job, "--method", method)
    stage = json.loads(Path(cli("export", "program.json", "-o", "out").out.strip()).read_text())
    (stored,) = program["stages"].values()
    for demo, reply in zip(stored["demos"], stage["messages"][1::2], strict=True):
        read = {name: re.search(pattern, reply["content"])[1] for name, pattern in stage["reply"]["patterns"].items()}
        read = {name: stage["reply"].get("labels", {}).get(text, text) for name, text in read.items()}
        assert read == {name: demo[name] for name in stage["reply"]["schema"]["required"]}


def test_markdown_says_what_compiling_changed(cli, server, compile_):
    server.script = oracle
    _, program = compile_("stance", rows=[{**row, "target": "````"} for row in labelled("stance", 24)])
    original, program["stages"]["label"]["instructions"] = program["stages"]["label"]["instructions"], "Be brief."
    Path("program.json").write_text(json.dumps(program))
    cli("export", "program.json", "--format", "markdown", "-o", "out")
    page = Path("out/label.md").read_text()
    assert all(
        text in page for text in ("Demos added: 6", f"- {original}\n+ Be brief.", "macro_f1 after: 1.00", "`````text")
    )
    cli("export", "verify", "--method", "self-resolve", "--format", "markdown", "-o", "out")
    assert all(text in Path("out/plan.md").read_text() for text in ("not compiled", "select, plan, execute", "0.5"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["stance", "--format", "pdf"], ["Unknown format", "promptfoo"]),
        (["stance", "--method", "sqv"], ["Unknown method"]),
        (["absent.json"], ["Cannot read"]),
        (["stance-fewshot", "--method", "mpv"], ["not mpv"]),
    ],
)
def test_bad_usage_writes_nothing(cli, arguments, words):
    assert cli("export", *arguments, "-o", "out").refused(*words)
    assert not Path("out").exists()


@pytest.mark.parametrize("form", ["messages", "markdown", "promptfoo"])
def test_only_the_same_export_is_overwritten(cli, form):
    command = ["export", "stance", "--method", "direct", "--format", form, "-o", "out"]
    path = Path(cli(*command).out.strip())
    assert cli(*command).status == 0
    path.write_text("My own notes.")
    assert cli(*command).refused("differs from it", "--force")
    assert path.read_text() == "My own notes."


def test_promptfoo_gets_a_chat_model_and_each_stages_own_list_of_options(cli):
    assert cli("export", "answer-grounded", "--format", "promptfoo", "-o", "out").status == 0
    config = yaml.safe_load(Path("out/pick.yaml").read_text())
    assert config["providers"][0]["id"] == f"openai:chat:{DEFAULT_MODEL}"
    assert "context.vars.options" in config["defaultTest"]["assert"][0]["value"]
    assert len(config["tests"][0]["vars"]["options"]) == 2


def test_a_subclass_has_the_flow_of_its_method_and_its_own_stages():
    class Own(CotVoting):
        def __init__(self):
            super().__init__()
            self.explain = dspy.Predict("given_answer -> why")

    base, own = (describe(kind(), "reason", {"job": "verify"}, {})["flow"] for kind in (CotVoting, Own))
    assert "more than half" in base["result"]
    assert own == {**base, "stages": ["reason", "explain"]}


def test_a_new_method_of_several_stages_is_exported_without_a_flow_of_its_own(cli, monkeypatch):
    class QuoteFirst(VerifyProgram):
        def __init__(self):
            super().__init__()
            self.find = dspy.Predict("context, given_answer -> quote")
            self.judge = dspy.Predict("quote, hint, given_answer -> verdict")

    monkeypatch.setitem(JOBS["verify"].methods, "quote-first", Method(QuoteFirst, "quote, then judge", 2))
    assert cli("export", "verify", "--method", "quote-first", "-o", "out").status == 0
    stage = json.loads(Path("out/judge.json").read_text())
    assert stage["flow"]["stages"] == ["find", "judge"]
    assert stage["inputs"] == {
        "quote": "The `quote` of find.",
        "hint": "The method's code makes it.",
        "given_answer": FROM_THE_ROW["given_answer"],
    }
