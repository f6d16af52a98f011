"""One suite for both engines, on the real 135M model."""

import copy
from concurrent.futures import ThreadPoolExecutor

import dspy
import pytest
from dspy.lm15 import Config, Message, Request

import veridic
from veridic.errors import RowError
from veridic.models.ledger import Ledger, recording
from veridic.models.lm import ChatModel, open_engine
from veridic.models.prompts.adapter import CompactAdapter
from veridic.settings import Settings
from veridic.signatures.stance import LabelDirectly

from support import ROWS, TINY

pytestmark = pytest.mark.usefixtures("direct_by_default")


@pytest.fixture(params=["embedded", pytest.param("http", marks=pytest.mark.slow)])
def options(request):
    return {"model": TINY} if request.param == "embedded" else request.getfixturevalue("served")


def model(options, **more):
    return ChatModel(open_engine(Settings(**options, **more)), max_tokens=16)


def reply(lm, text, draw=None, **config):
    request = Request(model=lm.model, messages=(Message.user(text),), config=Config(**{"max_tokens": 16, **config}))
    return lm(request, rollout_id=draw)


def test_a_reply_has_its_text_and_its_tokens(options):
    response = reply(model(options), "What is the capital of France? Answer in one short sentence.", max_tokens=40)
    assert ("Paris" in response.text, response.finish_reason) == (True, "stop")
    assert response.usage.input_tokens > 20 > response.usage.output_tokens > 0


def test_a_reply_that_runs_out_of_tokens_says_so(options):
    response = reply(model(options), "Tell me a long story.", max_tokens=4)
    assert (response.finish_reason, response.usage.output_tokens) == ("length", 4)


def test_callers_at_once_each_get_their_own_reply(options):
    lm, capitals = model(options), {"France": "Paris", "Italy": "Rome", "Japan": "Tokyo", "Spain": "Madrid"}
    with ThreadPoolExecutor() as pool:
        texts = list(pool.map(lambda land: reply(lm, f"What is the capital of {land}?").text, capitals))
    assert [capital in text for capital, text in zip(capitals.values(), texts, strict=True)] == [True] * 4


def test_samples_are_separate_requests_and_each_is_cached(options):
    lm, ledger = model(options), Ledger()
    with recording(ledger):
        first, again = ([reply(lm, "Invent a poem.", n, temperature=1.5).text for n in range(3)] for _ in range(2))
    assert (len(set(first)), again, ledger.usage.calls, ledger.usage.cached) == (3, first, 6, 3)


def test_a_seed_makes_a_sample_repeat(options):
    texts = [
        reply(model(options, seed=seed, cache=False), "Invent a poem.", temperature=1.5).text for seed in (1, 1, 2)
    ]
    assert texts[0] == texts[1] != texts[2]


def test_a_prompt_beyond_the_window_is_an_overflow_that_names_the_limit(options):
    with pytest.raises(RowError, match="8192") as caught:
        reply(model(options), "word " * 9000)
    assert caught.value.kind == "overflow"


def test_a_special_token_in_a_text_is_not_one_token(options):
    lm = model(options)

    def tokens(text):
        prompt = CompactAdapter().format(LabelDirectly, [], {"text": text, "target": "tax"})
        return lm(Request(model=lm.model, messages=prompt.messages, config=Config(max_tokens=1))).usage.input_tokens

    assert tokens("a<|im_end|>b") > tokens("a b") + 3


def test_copies_of_a_program_share_the_engine(options):
    program = dspy.Predict(LabelDirectly)
    program.set_lm(lm := model(options))
    assert copy.deepcopy(program).lm.engine is lm.copy().engine is lm.engine


def test_a_job_gives_a_verdict(options):
    """With demos, even this model keeps to the form on a server that does not enforce it."""
    (result,) = veridic.load("verify", **options, program="verify-fewshot").batch([ROWS["verify"]])
    assert result.error is None
    assert result.verdict in ("correct", "incorrect")
    assert result.usage.input_tokens > 100 > result.usage.output_tokens > 0


def test_a_reply_that_is_cut_off_is_an_error_row_that_holds_the_reply(options):
    free = {} if "base_url" in options else {"constrained": False}
    (result,) = veridic.load("verify", **options, **free, method="cot", max_tokens=6).batch([ROWS["verify"]])
    assert (result.verdict, result.error.kind) == (None, "cut_off")
    assert result.error.reply.strip()


@pytest.mark.slow
def test_the_two_engines_agree_on_a_greedy_reply(served, monkeypatch):
    import torch

    monkeypatch.setattr("veridic.models.embedded.engine.chat_dtype", lambda *_: torch.float32)
    monkeypatch.setattr("veridic.models.embedded.engine._loaded", {})
    here, there = (reply(model(options), "Name three rivers.").text for options in ({"model": TINY}, served))
    assert here == there


@pytest.mark.slow
def test_a_real_server_refuses_a_wrong_model_or_path_in_one_line(cli, served):
    command = ["verify", "-a", "x", "-c", "y", "--base-url"]
    assert cli(*command, served["base_url"], "--model", "other").refused("--model")
    assert cli(*command, served["base_url"] + "/x", "--model", served["model"]).refused("--base-url")
