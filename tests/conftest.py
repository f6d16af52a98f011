import json
import os
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

from support.commands import Outcome, write_rows
from support.labelled import labelled, oracle
from support.server import ScriptedServer

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's caches, or sees their keys."""
    monkeypatch.setenv("VERIDIC_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path_factory.getbasetemp() / "dspy"))
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="module")
def models_released():
    """Each stays loaded for its next use, and together they would not fit a small machine."""
    yield
    if "torch" in sys.modules:
        from veridic.train.distill.memory import release_models

        release_models()


@pytest.fixture(scope="session")
def data():
    """The folder of public benchmark files."""
    if not os.environ.get("VERIDIC_DATA"):
        pytest.skip("set VERIDIC_DATA to a folder of benchmark files")
    return Path(os.environ["VERIDIC_DATA"]).resolve()


@pytest.fixture
def direct_by_default(monkeypatch):
    """Tests of the plumbing want the one-call method, without naming it in every command."""
    from veridic.jobs import JOBS

    for name, job in JOBS.items():
        monkeypatch.setitem(JOBS, name, replace(job, default="direct"))


@pytest.fixture
def word_reader(monkeypatch):
    """The default method, with word overlap in the place of the reader's weights."""
    from veridic.reader.reader import Reader

    from support.readers import WordReader

    stand_in = WordReader()
    monkeypatch.setattr(Reader, "_read", lambda _, batch: [stand_in(query) for query, _ in batch])
    return stand_in


@pytest.fixture
def server(direct_by_default):
    with ScriptedServer() as running:
        yield running


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command line in this process, in an empty folder."""
    from veridic.cli.main import run

    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        status = run([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture
def no_waits(monkeypatch):
    """DSPy's retries come at once."""
    monkeypatch.setattr("dspy.clients.execution._delay", lambda error, attempt: 0)


@pytest.fixture
def compile_(cli, server):
    """Compiles rows whose text gives their label away, and returns the outcome and the file's content."""
    server.script = oracle

    def run(job, *flags, rows=None):
        write_rows("rows.jsonl", rows or labelled(job, 24))
        done = cli("compile", job, "rows.jsonl", "-o", "program.json", *server.flags, *flags)
        return done, json.loads(Path("program.json").read_text()) if done.status == 0 else None

    return run
