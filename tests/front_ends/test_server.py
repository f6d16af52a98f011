"""`veridic serve` on a real loopback socket, over the scripted model."""

import json
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
import uvicorn

import veridic
from veridic.batch.runner import Runner

from support import ROWS
from support.readers import checking_names
from support.server import failure, fill, prompt_of


@pytest.fixture
def serve(server, monkeypatch, capsys):
    """Starts the command in a thread, and gives its address."""
    from veridic.cli.main import run

    started, threads, startup = [], [], uvicorn.Server.startup

    async def noted(self, sockets):
        await startup(self, sockets)
        started.append((self, sockets[0].getsockname()[1]))

    monkeypatch.setattr(uvicorn.Server, "startup", noted)

    def start(*flags):
        threads.append(threading.Thread(target=run, args=(["serve", "--port", "0", *server.flags, *flags],)))
        threads[0].start()
        while not started:
            assert threads[0].is_alive(), capsys.readouterr().err
            time.sleep(0.02)
        return f"http://127.0.0.1:{started[0][1]}"

    yield start
    for running, _ in started:
        running.should_exit = True
        threads[0].join()


def test_each_job_gives_the_result_of_the_function_and_is_documented(serve, server):
    url = serve()
    for job, row in ROWS.items():
        got = requests.post(f"{url}/{job}", json=row).json()
        assert got | {"usage": 0} == getattr(veridic, job)(**row, **server.options).model_dump() | {"usage": 0}
    both = requests.post(f"{url}/stance", json={"id": "a", "text": "So.", "target": ["x", "y"]}).json()
    assert [(each["id"], each["target"]) for each in both] == [("a", "x"), ("a", "y")]
    assert requests.get(f"{url}/health").json() == {"status": "ok", "jobs": dict.fromkeys(ROWS, "direct")}
    described = requests.get(f"{url}/openapi.json").json()
    assert described["components"]["schemas"]["Verify"]["required"] == ["answer", "context"]
    assert requests.get(f"{url}/docs").ok


def test_bad_requests_are_refused_without_a_call(serve, server):
    url, row, json = f"{serve()}/verify", ROWS["verify"], {"Content-Type": "application/json"}
    trials = [({"json": row | {name: "x"}}, 422) for name in ("model", "base_url", "context_file", "program")]
    trials += [
        ({"json": row | {"answer": " "}}, 422),
        ({"json": {"answer": "x"}}, 422),
        ({"data": '{"answer": "\\ud800", "context": "c"}', "headers": json}, 422),
        ({"data": "{", "headers": json}, 422),
        ({"data": "[" * 10**5, "headers": json}, 400),
        ({"data": '{"answer": "a", "context": {"text": "c", "m": ' + "[" * 99 + "]" * 99 + "}}", "headers": json}, 422),
        ({"json": [row]}, 422),
        ({"data": '{"answer": "a", "context": "c", "\\ud800": 1}', "headers": json}, 422),
        ({"json": row | {"context": ["x"] * 900_000}}, 422),
        ({"json": row | {"history": ["x"] * 10_001}}, 422),
        ({"json": row | {"context": "x" * 5_000_001}}, 413),
        ({"data": iter([b" " * 2_600_000] * 2), "headers": json}, 413),
        ({"data": row}, 415),
        ({"json": row, "headers": {"Host": "elsewhere.example"}}, 403),
    ]
    replies = [requests.post(url, **options) for options, _ in trials]
    assert [reply.status_code for reply in replies] == [status for _, status in trials]
    assert all(isinstance(reply.json()["detail"], str) for reply in replies) and not server.requests


def test_a_failure_is_no_verdict_and_the_server_lives_on(serve, server):
    url = f"{serve('verify', '--no-cache')}/verify"
    server.say("Hm.", failure(401, "Bad key"), "correct")
    unread, refused, fine = (requests.post(url, json=ROWS["verify"]) for _ in range(3))
    assert (unread.status_code, unread.json()["verdict"], refused.status_code, fine.status_code) == (
        502,
        None,
        503,
        200,
    )


def test_clients_are_served_together_and_get_their_own_replies(serve, server):
    url, together = f"{serve('--concurrency', '32')}/answer", threading.Barrier(32, timeout=60)
    server.script = lambda body: (together.wait(), re.search(r"Q(\d+)", prompt_of(body))[1])[1]
    with ThreadPoolExecutor(32) as pool:
        replies = pool.map(lambda n: requests.post(url, json={"question": f"Q{n}", "context": "c"}).json(), range(64))
    assert [reply["answer"] for reply in replies] == [str(n) for n in range(64)]


def test_overload_is_refused_at_once_and_health_still_answers(serve, server):
    url, release = serve("--max-waiting", "1"), threading.Event()
    server.script = lambda body: "correct" if release.wait(60) else ""
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(requests.post, f"{url}/verify", json=ROWS["verify"])
        until(lambda: server.requests)
        second, health = requests.post(f"{url}/verify", json=ROWS["verify"]), requests.get(f"{url}/health")
        release.set()
    assert (first.result().ok, second.status_code, second.headers["Retry-After"], health.ok) == (True, 429, "1", True)


def posting(url, row, sent=None):
    """An open connection that has sent a request, or so many bytes of its body."""
    body, connection = json.dumps(row).encode(), socket.create_connection(("127.0.0.1", url.rpartition(":")[2]), 60)
    head = f"POST /verify HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    connection.sendall(f"{head}\r\n\r\n".encode() + body[:sent])
    return connection


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_stalled_upload_keeps_nobody_out_and_is_ended(serve, monkeypatch):
    url = serve("--max-waiting", "1")
    with posting(url, ROWS["verify"], 5):
        assert [requests.post(f"{url}/verify", json=ROWS["verify"]).status_code for _ in range(2)] == [200, 200]
    monkeypatch.setattr("veridic.server.guard.REQUEST_SECONDS", 0.05)
    with posting(url, ROWS["verify"], 5) as stalled:
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize("is_shared", [False, True])
def test_work_for_a_client_that_has_gone_is_dropped_unless_another_wants_it(serve, server, monkeypatch, is_shared):
    url, release, asked, in_order = serve("--concurrency", "1"), threading.Event(), [], Runner.in_order
    monkeypatch.setattr(Runner, "in_order", lambda *given: (asked.append(given[2]), in_order(*given))[1])
    server.script = lambda body: "correct" if release.wait(60) else ""
    left, other = (ROWS["verify"] | {"answer": each} for each in ("Dropped", "Dropped" if is_shared else "Other"))
    with posting(url, ROWS["verify"]), ThreadPoolExecutor(1) as pool:
        until(lambda: server.requests)
        with posting(url, left):
            until(lambda: len(asked) == 2)
            staying = pool.submit(requests.post, f"{url}/verify", json=other)
            until(lambda: len(asked) == 3)
        assert asked[1].wait(60)
        release.set()
        assert staying.result().json()["verdict"] == "correct"
    assert [sum("Dropped" in each for each in server.prompts), len(server.prompts)] == [is_shared, 2]


def test_a_token_is_checked_and_any_other_address_needs_one(serve, cli, monkeypatch):
    assert cli("serve", "--host", "0.0.0.0").refused("VERIDIC_SERVER_TOKEN")
    monkeypatch.setenv("VERIDIC_SERVER_TOKEN", "sesame")
    url, tokens = serve(), [None, "Bearer sesam", "Bearer é", "Bearer sesame"]
    replies = [requests.post(f"{url}/verify", json=ROWS["verify"], headers={"Authorization": each}) for each in tokens]
    assert [reply.status_code for reply in replies] == [401, 401, 401, 200]
    assert cli("serve", "--port", url.rpartition(":")[2]).status == 2


def test_with_a_codebook_only_stance_is_served(serve, tmp_path):
    (codebook := tmp_path / "targets.yaml").write_text("trams:\n  definition: the planned line\n")
    url = serve("--method", "grounded", "--codebook", str(codebook))
    assert [requests.post(f"{url}/{job}", json=ROWS[job]).status_code for job in ("verify", "stance")] == [404, 200]


@pytest.mark.parametrize(("flags", "default"), [([], None), (["--repair"], "It is old.")])
def test_a_request_may_ask_for_a_repair_or_for_none(serve, server, word_reader, flags, default):
    server.script = lambda body: checking_names(body) if "<given-answer>" in prompt_of(body) else fill(body)
    url = serve("--method", "grounded", *flags)
    row = {"answer": "It is old. Tomas built it.", "context": "It is old. Ines built it."}
    results = [
        requests.post(f"{url}/verify", json=row | more).json() for more in ({}, {"repair": True}, {"repair": False})
    ]
    assert [each["repaired"] for each in results] == [default, "It is old.", None]
    assert all(each["input"] == row for each in results)


def test_a_repair_is_refused_where_the_method_marks_no_words(serve):
    refused = requests.post(f"{serve()}/verify", json=ROWS["verify"] | {"repair": True})
    assert refused.status_code == 422 and "marks no faulty words" in refused.json()["detail"]


def test_results_are_compared_and_counted_and_a_path_is_never_opened(serve, server, tmp_path):
    url = serve()
    server.script = lambda body: "incorrect" if "421" in prompt_of(body) else "correct"
    row = {"id": "seats", "question": "How many?", "context": "It seats 412."}
    before, after = ([requests.post(f"{url}/verify", json=row | {"answer": each}).json()] for each in ("412", "421"))
    compared = requests.post(f"{url}/compare", json={"before": before, "after": after}).json()
    assert (compared["worse"], compared["better"]) == (["seats"], [])
    counted = requests.post(f"{url}/shares", json={"results": before + after, "by": "answer"}).json()["shares"]
    assert {each["group"]: each["value"] for each in counted if each["name"] == "correct"} == {
        None: 0.5,
        "412": 1,
        "421": 0,
    }
    (path := tmp_path / "results.jsonl").write_text(json.dumps(before[0]))
    for bad in ({"results": str(path)}, {"results": []}, {"results": [{}]}, {"results": before, "by": "region"}):
        assert requests.post(f"{url}/shares", json=bad).status_code == 422
