"""The assertion for promptfoo, called as promptfoo calls it. tests/full/test_promptfoo.py has the real promptfoo."""

import threading
import time

import pytest
import uvicorn

from veridic.batch.runner import Runner
from veridic.errors import RowError, UsageError
from veridic.integrations.promptfoo import get_assert
from veridic.integrations.rewards import Supported
from veridic.jobs import JOBS
from veridic.server.app import app_of
from veridic.settings import Settings

from support.server import free_port

CONTEXT = "The hall seats 412 people. It opened in 1931."
HALF_RIGHT = "The hall seats 412 people. It opened in Lisbon."


@pytest.fixture
def serve():
    running = []

    def start(token=None, **options):
        app, port = app_of({"verify": Runner(JOBS["verify"], Settings(**options))}, token, 8), free_port()
        server = uvicorn.Server(uvicorn.Config(app, port=port, log_level="error"))
        running.append((server, thread := threading.Thread(target=server.run, daemon=True)))
        thread.start()
        while not server.started:
            assert thread.is_alive()
            time.sleep(0.01)
        return {"url": f"http://127.0.0.1:{port}"}

    yield start
    for server, thread in running:
        server.should_exit = True
        thread.join()


def graded(output, variables=None, **config):
    return get_assert(output, {"vars": {"context": CONTEXT} if variables is None else variables, "config": config})


@pytest.mark.parametrize("served", [False, True])
def test_it_names_the_faulty_words_and_scores_as_the_metric_does(word_reader, serve, served):
    config = serve() if served else {}
    grades = [graded(output, **config) for output in (CONTEXT, HALF_RIGHT, " ")]
    assert [(grade["pass"], grade["score"]) for grade in grades] == [(True, 1), (False, 0.5), (False, 0)]
    assert "faulty words: Lisbon" in grades[1]["reason"]
    assert grades[1]["score"] == Supported()({"context": CONTEXT}, {"answer": HALF_RIGHT})


@pytest.mark.parametrize(
    ("variables", "config"),
    [
        ({"context": CONTEXT, "question": "How many?", "query": "Another"}, {}),
        ({"context": [CONTEXT], "query": "How many?"}, {}),
        ({"docs": CONTEXT, "ask": "How many?", "context": "Another"}, {"context": "docs", "question": "ask"}),
    ],
)
def test_the_context_and_the_question_come_from_the_tests_variables(server, variables, config):
    server.say("correct")
    assert graded("412", variables, **config, **server.options)["pass"]
    assert [text in server.prompts[-1] for text in (CONTEXT, "How many?", "Another")] == [True, True, False]


@pytest.mark.parametrize(
    ("variables", "config", "words"),
    [
        ({}, {}, "no variable 'context'"),
        (None, {"question": "ask"}, "no variable 'ask'"),
        (None, {"url": "http://127.0.0.1", "threshold": 0.2}, "Drop `threshold`"),
        (None, {"treshold": 0.2}, "treshold"),
    ],
)
def test_a_wrong_config_raises(variables, config, words):
    with pytest.raises(UsageError, match=words):
        graded("412", variables, **config)


@pytest.mark.parametrize("served", [False, True])
def test_a_row_without_a_verdict_raises(server, serve, served):
    server.say("Hard to say.")
    with pytest.raises(RowError) as caught:
        graded("412", **(serve(**server.options) if served else server.options))
    assert caught.value.kind == "unreadable"


def test_the_servers_token_is_sent_and_a_refusal_raises(word_reader, serve, monkeypatch):
    config = serve("secret")
    with pytest.raises(UsageError, match="401"):
        graded(CONTEXT, **config)
    monkeypatch.setenv("VERIDIC_SERVER_TOKEN", "secret")
    assert graded(CONTEXT, **config)["pass"]


def test_another_kind_of_server_raises(server):
    with pytest.raises(UsageError, match="404"):
        graded(CONTEXT, url=server.url)
