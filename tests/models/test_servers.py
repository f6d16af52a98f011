"""What particular servers do, as their docs and source say. A scripted one stands in for each."""

import pytest

import veridic

from support import ROWS
from support.server import Raw, ScriptedServer, completion, failure, prompt_of


def verify(server, **more):
    return veridic.load("verify", **server.options).batch([ROWS["verify"] | more])[0]


def test_a_proxy_never_sees_what_goes_to_this_machine(server, monkeypatch):
    with ScriptedServer() as proxy:
        for name in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(name, proxy.url.removesuffix("/v1"))
        for name in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(name, raising=False)
        assert verify(server).verdict == "correct" and len(server.requests) == 1


@pytest.mark.parametrize(("bad", "kind"), [("", "empty"), ("Hm.", "unreadable")])
def test_a_bad_reply_is_not_kept(server, bad, kind):
    server.say(bad, "correct")
    first, second, third = (verify(server) for _ in range(3))
    assert (first.error.kind, second.verdict, third.usage.cached) == (kind, "correct", 1)


@pytest.mark.parametrize(("owner", "is_told"), [("vllm", True), ("llamacpp", True), ("openai", False)])
def test_thinking_is_off_as_it_is_in_this_process(server, owner, is_told):
    server.owner = owner
    verify(server)
    assert server.requests[0].get("chat_template_kwargs") == ({"enable_thinking": False} if is_told else None)


def counting(window, bytes_a_token):
    def script(body):
        tokens = min(window, int(len(prompt_of(body).encode()) / bytes_a_token))
        return completion("correct", usage={"prompt_tokens": tokens, "completion_tokens": 1})

    return script


@pytest.mark.parametrize(
    ("text", "window", "bytes_a_token", "kind"),
    [
        ("1234567890" * 1300, 4096, 1, "overflow"),
        ("1234567890" * 500, 3000, 1, "overflow"),
        ("1234567890" * 1300, 20_000, 1, None),
        ("पुल उन्नीस सौ इकतीस में खुला। " * 200, 20_000, 10, None),
        ("पुल उन्नीस सौ इकतीस में खुला। " * 200, 1000, 10, "overflow"),
    ],
    ids=["figures-cut", "round-window", "figures-whole", "hindi-whole", "hindi-cut"],
)
def test_a_prompt_is_cut_if_its_count_stops_growing(server, text, window, bytes_a_token, kind):
    server.script = counting(window, bytes_a_token)
    result = verify(server, context=text)
    assert (result.error and result.error.kind) == kind


def test_geminis_wait_is_read_from_its_body(server, monkeypatch):
    waits = []
    monkeypatch.setattr("dspy.clients.execution._delay", lambda error, _: waits.append(error.retry_after) or 0)
    server.say(Raw(429, [{"error": {"message": "Slow down", "details": [{"retryDelay": "7s"}]}}]), "correct")
    assert (verify(server).verdict, waits) == ("correct", [7])


def test_azures_cap_keeps_the_log_probabilities(server):
    capped = failure(400, "Invalid value for 'top_logprobs': must be less than or equal to 5.")
    server.script = lambda body: capped if body.get("top_logprobs", 0) > 5 else "correct"
    assert (verify(server).warnings, server.requests[-1]["top_logprobs"]) == ([], 5)


@pytest.mark.parametrize(
    "reply",
    [
        Raw(400, {"error": {"message": "Provider returned error", "metadata": {"raw": "Not allowed here"}}}),
        completion(None, refusal="Not allowed here"),
    ],
    ids=["openrouter", "openai"],
)
def test_the_cause_of_a_refusal_is_told(server, reply):
    server.say(reply)
    assert "Not allowed here" in verify(server).error.message


@pytest.mark.parametrize(
    ("owner", "page", "change", "is_other"),
    [
        ("vllm", "described", {"root": "acme/tuned"}, True),
        ("vllm", "described", {"created": 2, "max_model_len": 8192}, False),
        ("llamacpp", "described", {"meta": {"size": 5, "n_params": 9}}, True),
        ("llamacpp", "props", {"model_path": "tuned.gguf"}, True),
        ("llamacpp", "described", {"created": 2}, False),
        ("library", "described", {"created": 2}, True),
    ],
)
def test_other_weights_behind_a_name_are_asked_again_and_a_restart_is_not(server, owner, page, change, is_other):
    server.owner, server.described, server.props = owner, {"root": "acme/base", "created": 1}, {"model_path": "a.gguf"}
    server.say("correct", "incorrect")
    verify(server)
    getattr(server, page).update(change)
    assert verify(server).verdict == ("incorrect" if is_other else "correct")
