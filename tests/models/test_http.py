import math
import sqlite3
import threading
from dataclasses import replace

import pytest

import veridic

from support import ROWS
from support.server import Raw, ScriptedServer, completion, failure, fill, free_port

pytestmark = pytest.mark.usefixtures("no_waits")


def verify(server, **options):
    return veridic.load("verify", **{**server.options, **options}).batch([ROWS["verify"]])[0]


def token(text, **shares):
    tops = [{"token": name, "logprob": math.log(share)} for name, share in shares.items()]
    return {"token": text, "logprob": math.log(shares.get(text, 1)), "top_logprobs": tops}


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (completion(""), "empty"),
        (completion(None), "empty"),
        (completion(None, reasoning_content="correct"), "empty"),
        (completion("correct", finish="length"), "cut_off"),
        (completion("correct", finish="content_filter"), "server"),
        ("Hard to say.", "unreadable"),
        (failure(500, "boom"), "server"),
        (Raw(None), "server"),
        (Raw(200, '{"choices": ['), "server"),
        (failure(400, "This model's maximum context length is 2048 tokens."), "overflow"),
        (Raw(400, {"object": "error", "message": "The prompt is longer than the maximum model length"}), "overflow"),
        (failure(400, "The prompt has 9031 tokens, but the model takes at most 8192 (`--max-model-len`)."), "overflow"),
        (failure(400, "the request exceeds the available context size"), "overflow"),
    ],
)
def test_a_failure_is_never_a_verdict(server, reply, kind):
    server.say(reply)
    result = verify(server)
    assert (result.verdict, result.error.kind, result.usage.calls) == (None, kind, 1)
    assert "127.0.0.1" not in result.model_dump_json()


def test_an_unreadable_reply_is_kept_and_not_asked_for_again(server):
    server.say("Hard to say.")
    assert verify(server).error.reply == "Hard to say."
    assert len(server.requests) == 1


def test_a_passing_fault_is_retried_and_counted_once(server):
    server.say(failure(429, "slow down", Retry_After=1), failure(503, "loading"), "correct")
    result = verify(server)
    assert (result.verdict, result.usage.calls, len(server.requests)) == ("correct", 1, 3)


def test_a_hang_is_a_timeout_and_is_not_paid_for_twice(server):
    release = threading.Event()
    server.script = lambda body: release.wait(30) and "correct"
    assert verify(server, timeout=0.2).error.kind == "timeout"
    release.set()
    assert len(server.requests) == 1


@pytest.mark.parametrize(("counted", "kind"), [(512, "overflow"), (0, None), (2100, None)])
def test_a_prompt_cut_in_silence_is_an_overflow(server, counted, kind):
    server.say(completion("correct", usage={"prompt_tokens": counted, "completion_tokens": 1}))
    (result,) = veridic.load("verify", **server.options).batch([{"answer": "x", "context": "word " * 2000}])
    assert (result.error and result.error.kind) == kind


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (failure(401, "bad key sesame"), "VERIDIC_API_KEY"),
        (failure(404, "The model `scripted` does not exist"), "--model"),
        (Raw(200, "<html>Welcome</html>"), "--base-url"),
        (Raw(200, {"hello": 1}), "--base-url"),
        (Raw(307, "", {"Location": "/elsewhere"}), "--base-url"),
    ],
)
def test_what_would_fail_every_row_ends_the_run(server, monkeypatch, reply, advice):
    monkeypatch.setenv("VERIDIC_API_KEY", "sesame")
    server.say(reply)
    with pytest.raises(veridic.UsageError, match=advice) as caught:
        verify(server)
    assert "sesame" not in str(caught.value)
    assert len(server.requests) == 1


def test_only_the_servers_own_key_is_sent(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "someone-elses")
    verify(server, cache=False)
    monkeypatch.setenv("VERIDIC_API_KEY", "sesame")
    verify(server, cache=False)
    assert server.keys == [None, "Bearer sesame"]


def test_a_servers_only_model_needs_no_name(server):
    assert verify(server, model=None).verdict == "correct"
    assert server.requests[0]["model"] == "scripted"
    server.models = ["one", "two"]
    with pytest.raises(veridic.UsageError, match="one, two"):
        verify(server, model=None)


def test_scores_come_from_log_probabilities(server):
    tokens = [token("**"), token("In", In=0.5, correct=0.1, Correct=0.2, Maybe=0.2), token("correct"), token("**")]
    server.say(completion("**Incorrect**", logprobs=tokens))
    result = verify(server, entropy=True)
    assert result.scores == pytest.approx({"correct": 0.375, "incorrect": 0.625})
    assert result.entropy.value == pytest.approx(-sum(p * math.log(p) for p in (0.5, 0.1, 0.2, 0.2)))
    assert not result.entropy.exact


def test_a_label_that_is_not_listed_is_less_likely_than_any_that_is(server):
    server.say(completion("correct", logprobs=[token("correct", correct=0.3, The=0.4, It=0.2)]))
    assert verify(server).scores == pytest.approx({"correct": 0.3 / 0.35, "incorrect": 0.05 / 0.35})


def test_scores_are_read_at_the_label_and_not_in_the_reasoning(server):
    pieces = [token("<reasoning>"), token("correct", correct=0.9, incorrect=0.1), token("</reasoning><verdict")]
    pieces += [token(">in", **{">in": 0.75, ">correct": 0.25}), token("correct</verdict>")]
    server.say(completion("".join(piece["token"] for piece in pieces), logprobs=pieces))
    assert verify(server, method="cot").scores == pytest.approx({"correct": 0.25, "incorrect": 0.75})


def test_without_log_probabilities_there_are_no_scores(server):
    result = verify(server)
    assert (result.verdict, result.scores, result.confidence) == ("correct", None, None)


def reasoning_model(body):
    if "max_tokens" in body:
        return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if refused := next((name for name in ("temperature", "top_p", "logprobs") if name in body), None):
        return failure(400, f"Unsupported parameter: '{refused}' is not supported with this model.")
    return completion("", finish="length") if body["max_completion_tokens"] < 5000 else fill(body)


def test_a_reasoning_model_loses_its_temperature_and_keeps_its_votes(server):
    server.script = reasoning_model
    result = verify(server, method="self-resolve")
    assert (result.verdict, result.usage.calls, result.usage.cached) == ("correct", 15, 0)
    assert any("refuses temperature" in warning for warning in result.warnings)
    assert sum(isinstance(reasoning_model(body), str) for body in server.requests) == 15
    assert verify(server, method="self-resolve").warnings == result.warnings


@pytest.mark.parametrize(
    "cut", [completion("<think>Let me", "length"), completion("", "length", reasoning_content="Hm")]
)
def test_thinking_gets_an_allowance_of_its_own(server, cut):
    server.script = lambda body: cut if body["max_tokens"] < 100 else "<think>So.</think>correct"
    checker = veridic.load("verify", **server.options, max_tokens=20, thinking_tokens=500, cache=False)
    assert [checker(**ROWS["verify"]).verdict for _ in range(2)] == ["correct"] * 2
    assert [body["max_tokens"] for body in server.requests] == [20, 520, 520]


def test_the_allowance_shrinks_to_the_window(server):
    def script(body):
        if body["max_tokens"] > 4000:
            return failure(400, "'max_tokens' is too large. This model's maximum context length is 4096 tokens")
        return completion("<think>Let me", "length") if body["max_tokens"] < 2000 else "correct"

    server.script = script
    assert verify(server).verdict == "correct"


def test_a_trace_that_the_server_took_for_thinking_is_put_back(server):
    server.say(completion("<answer>Ines</answer>", reasoning_content="<sub-question>Who?</sub-question>"))
    assert veridic.answer(**ROWS["answer"], **server.options, method="sqv").steps[0].sub_question == "Who?"


def test_the_cache_tells_servers_models_and_settings_apart(server):
    assert [verify(server).usage.cached for _ in range(2)] == [0, 1]
    for change in ({"model": "other"}, {"max_tokens": 9}, {"temperature": 0.5}, {"cache": False}):
        assert verify(server, **change).usage.cached == 0
    with ScriptedServer() as other:
        other.say("incorrect")
        assert verify(other).verdict == "incorrect"


def test_a_seed_gives_each_vote_its_own(server):
    verify(server, method="self-check", seed=7)
    assert len({body["seed"] for body in server.requests}) == 20


def test_concurrency_one_is_one_request_at_a_time(server):
    busy = threading.Lock()

    def script(body):
        if not busy.acquire(blocking=False):
            return failure(400, "two at once")
        threading.Event().wait(0.005)
        busy.release()
        return fill(body)

    server.script = script
    assert verify(server, method="self-resolve", concurrency=1).warnings == []


@pytest.mark.parametrize(
    ("name", "hosted"),
    [
        ("openai/gpt-4o", True),
        ("anthropic/claude-sonnet-4-5", True),
        ("hf:openai/gpt-oss-20b", False),
        ("Qwen/Qwen3-4B", False),
        ("google/gemma-3-4b-it", False),
        ("gpt-lab/model", False),
        ("gpt-4o", False),
    ],
)
def test_a_hosted_name_is_told_from_a_hugging_face_name(name, hosted):
    from veridic.models.transports.hosted import is_hosted

    assert is_hosted(name) is hosted


def test_a_folder_wins_over_a_provider(tmp_path, monkeypatch):
    from veridic.models.transports.hosted import is_hosted

    monkeypatch.chdir(tmp_path)
    (tmp_path / "openai/mine").mkdir(parents=True)
    assert not is_hosted("openai/mine")


@pytest.fixture
def groq_at(monkeypatch):
    """Points one of DSPy's providers at a loopback address."""

    def point(url):
        from dspy import lm15

        def config(real=lm15.RouterConfig, **options):
            return real(**options, base_urls={"groq": url})

        monkeypatch.setattr(lm15, "RouterConfig", config)

    return point


def test_a_hosted_provider_is_reached_with_its_own_key(server, groq_at, monkeypatch):
    groq_at(server.url)
    with pytest.raises(veridic.UsageError, match=r"GROQ_API_KEY.*hf:groq/big"):
        veridic.verify(**ROWS["verify"], model="groq/big")
    monkeypatch.setenv("GROQ_API_KEY", "sesame")
    server.script = lambda body: failure(400, "temperature is not supported") if "temperature" in body else "correct"
    result = veridic.verify(**ROWS["verify"], model="groq/big")
    assert (result.verdict, server.requests[-1]["model"], server.keys[-1]) == ("correct", "big", "Bearer sesame")
    assert "refuses temperature" in result.warnings[0]


def test_an_unreachable_provider_ends_the_run(groq_at, monkeypatch):
    groq_at(f"http://127.0.0.1:{free_port()}/v1")
    monkeypatch.setenv("GROQ_API_KEY", "sesame")
    with pytest.raises(veridic.UsageError, match="Cannot open a connection to groq"):
        veridic.verify(**ROWS["verify"], model="groq/big")


def test_a_hosted_providers_key_is_in_no_result(server, groq_at, monkeypatch):
    groq_at(server.url)
    monkeypatch.setenv("GROQ_API_KEY", "sesame")
    server.say(failure(400, "Bad request from sesame"))
    (result,) = veridic.load("verify", model="groq/big").batch([ROWS["verify"]])
    assert "from [key]" in result.error.message and "sesame" not in result.model_dump_json()


@pytest.mark.parametrize(
    "text", ["It sat, talked, and agreed. " * 700, "委员会批准了" * 3000], ids=["commas", "chinese"]
)
def test_a_cut_is_noticed_in_text_with_few_words(server, text):
    server.say(completion("correct", usage={"prompt_tokens": 4096, "completion_tokens": 1}))
    (result,) = veridic.load("verify", **server.options).batch([{"answer": "x", "context": text}])
    assert result.error.kind == "overflow"


def test_blank_lines_do_not_put_off_the_timeout(server):
    server.say(replace(completion("correct"), blanks=600))
    assert verify(server, timeout=0.3).error.kind == "timeout"
    server.say(replace(completion("correct"), blanks=2))
    assert verify(server, timeout=60).verdict == "correct"


@pytest.mark.parametrize("body", ["null", {}, {"hello": 1}, "<html>Busy</html>"])
def test_a_strange_reply_from_a_server_that_has_answered_ends_only_its_row(server, body):
    server.say("correct", Raw(200, body))
    first, second = veridic.load("verify", **server.options, concurrency=1, cache=False).batch([ROWS["verify"]] * 2)
    assert (first.verdict, second.error.kind) == ("correct", "server")


def test_a_cache_that_cannot_be_written_loses_no_reply(server, monkeypatch, caplog):
    def full(*_, **__):
        raise sqlite3.OperationalError("database or disk is full")

    monkeypatch.setattr("diskcache.Cache.set", full)
    results = veridic.load("verify", **server.options, concurrency=1).batch([ROWS["verify"]] * 2)
    assert [each.verdict for each in results] == ["correct"] * 2 and caplog.text.count("disk is full") == 1
