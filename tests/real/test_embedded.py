"""The embedded engine against plain `generate`, on tiny models of several families with random weights."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import dspy
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

import veridic
from veridic.models.call import Call
from veridic.models.embedded import attention, batcher, engine, forward, hardware, kv_cache
from veridic.models.lm import ChatModel
from veridic.models.prompts.adapter import CompactAdapter
from veridic.models.prompts.form import Slot
from veridic.models.weights.hub import ModelFiles
from veridic.settings import Settings

from support import ROWS, TINY
from support.precisions import NARROW

pytestmark = pytest.mark.usefixtures("direct_by_default")

SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2, "num_attention_heads": 4}
SIZES |= {"num_key_value_heads": 2, "initializer_range": 0.3, "max_position_embeddings": 2048}
SLIDING = {"head_dim": 8, "sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}
FAMILIES = {
    "llama": ({}, True),
    "qwen3": ({"head_dim": 8}, True),
    "mistral": ({"sliding_window": 24}, True),
    "gemma3_text": (SLIDING, True),
    "gemma2": ({**SLIDING, "attn_logit_softcapping": 50.0}, False),
    "lfm2": ({"layer_types": ["conv", "full_attention"]}, False),
}
SHARED = "The ferry leaves at dawn and comes back when the tide turns. " * 6


@pytest.fixture(autouse=True)
def full_precision(monkeypatch):
    monkeypatch.setattr(
        engine, "chat_dtype", lambda device, precision, _: hardware.pick_dtype(device, precision or "float32")
    )
    monkeypatch.setattr(engine, "_loaded", {})


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    tokenizer = AutoTokenizer.from_pretrained(ModelFiles(TINY).folder)

    def built(family="llama", template=None, spoil=False, **changes):
        torch.manual_seed(0)
        tokens = {"vocab_size": len(tokenizer), "eos_token_id": 2, "bos_token_id": 1, "pad_token_id": 2}
        config = AutoConfig.for_model(family, **SIZES | changes, **tokens, **FAMILIES[family][0])
        model = AutoModelForCausalLM.from_config(config)
        if spoil:
            torch.nn.init.constant_(model.model.norm.weight, torch.nan)
        folder = tmp_path_factory.mktemp(family)
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if template:
            (folder / "chat_template.jinja").write_text(template)
        return folder, model.eval(), tokenizer

    return built


def opened(folder, **options):
    return engine.EmbeddedEngine(Settings(model=folder, **options))


def call(text, **more):
    return Call(messages=[{"role": "user", "content": text}], **{"max_tokens": 8, **more})


def prompt_tokens(tokenizer, text):
    return tokenizer.apply_chat_template(call(text).messages, add_generation_prompt=True, return_tensors="pt")[
        "input_ids"
    ]


def together(running, calls):
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(running.generate, calls))


@pytest.mark.parametrize("family", FAMILIES)
def test_batched_replies_with_shared_prefixes_match_generate(build, family, monkeypatch):
    monkeypatch.setattr(batcher, "STEP_TOKENS", 40)
    monkeypatch.setattr(kv_cache, "GROWTH", 4)
    folder, model, tokenizer = build(family)
    texts, running = ["Hello", SHARED, f"{SHARED} When?", f"{SHARED} Why is that so?", SHARED], opened(folder)
    expected = []
    for text in texts:
        ids = prompt_tokens(tokenizer, text)
        output = model.generate(ids, max_new_tokens=8, do_sample=False)[0, ids.shape[1] :]
        expected.append(tokenizer.decode(output, skip_special_tokens=True))
    assert [reply.text for reply in together(running, list(map(call, texts)))] == expected
    assert running.generate(call(texts[2])).text == expected[2]
    assert isinstance(running._load().batcher._forward, forward.Packed) == FAMILIES[family][1]


@pytest.mark.parametrize("family", ["llama", "mistral"])
def test_attention_in_bfloat16_agrees_with_float32_over_long_chunks_and_split_heads(build, family, monkeypatch):
    monkeypatch.setattr(attention, "_MOST_SCORES", 1)
    model = build(family, num_attention_heads=8, num_key_value_heads=4, initializer_range=0.12)[1]
    wide, narrow = forward.forward_for(model), forward.Packed(model, torch.bfloat16)
    with torch.inference_mode():
        (expected,), (got,) = (
            each([kv_cache.Chunk(kv_cache.Sequence(99), [*range(500, 590)])]) for each in (wide, narrow)
        )
    assert 0 < (got - expected).norm() / expected.norm() < 0.02


def test_a_model_that_is_unsteady_on_its_special_tokens_is_still_batched(build, caplog):
    _, model, tokenizer = build()
    model.get_input_embeddings().weight.data[list(tokenizer.added_tokens_decoder)] = torch.nan
    assert isinstance(forward.forward_for(model), forward.Packed)
    assert "one at a time" not in caplog.text


def test_batching_that_loses_the_context_fails_the_trial_and_a_warning_says_so(build, caplog, monkeypatch):
    model, attend = build()[1].bfloat16(), forward.Step.attend
    own = model.config._attn_implementation
    monkeypatch.setattr(forward.Step, "attend", lambda *given, scale, window: attend(*given, scale=scale, window=1))
    assert isinstance(forward.forward_for(model), forward.OneByOne)
    assert model.config._attn_implementation == own
    assert "one at a time" in caplog.text


@pytest.mark.parametrize("family", ["llama", "gemma3_text"])
@pytest.mark.parametrize("speculation", ["right", "wrong", "right at first"])
def test_speculative_tokens_and_neighbours_never_change_a_sampled_reply(build, family, speculation, steps, monkeypatch):
    monkeypatch.setattr(kv_cache, "GROWTH", 4)
    monkeypatch.setattr(batcher, "speculate", lambda tokens: [])
    running, written = opened(build(family)[0]), []
    calls = [call(SHARED + "And? " * n, temperature=1, seed=n, max_tokens=10 + 8 * n) for n in range(5)]
    keep = batcher.PrefixCache.keep
    monkeypatch.setattr(batcher.PrefixCache, "keep", lambda self, it: written.append(it.tokens) or keep(self, it))
    expected = [running.generate(each).text for each in calls]

    def speculate(tokens):
        truth = next((each[len(tokens) :] for each in written if each[: len(tokens)] == tokens), [])
        return {"right": truth[:8], "wrong": [7] * 8, "right at first": [*truth[:2], 7, 7]}[speculation]

    monkeypatch.setattr(batcher, "speculate", speculate)
    steps.clear()
    assert [reply.text for reply in together(running, calls)] == expected
    assert (sum(map(len, steps)) < 65) == (speculation != "wrong")  # The replies have 130 tokens.


@pytest.fixture
def steps(monkeypatch):
    """The number of new tokens of each sequence, without speculative ones, in each step of the model."""
    seen, real = [], forward.Packed.__call__
    monkeypatch.setattr(
        forward.Packed,
        "__call__",
        lambda self, chunks: (
            seen.append([len(each.tokens) - each.speculative for each in chunks]) or real(self, chunks)
        ),
    )
    return seen


def test_waiting_requests_share_steps_and_read_a_common_prefix_once(build, steps):
    running = opened(build()[0])
    running._load()
    steps.clear()
    replies = together(running, [call(f"{SHARED * 3} Question {n}?", max_tokens=60) for n in range(6)])
    assert max(map(len, steps)) == 6
    assert sum(map(sum, steps)) - sum(reply.output_tokens for reply in replies) < 2 * replies[0].input_tokens


def test_each_stages_demos_outlast_the_rows_of_other_stages(build, steps, monkeypatch):
    monkeypatch.setattr(engine, "working_memory", lambda device: 256 * 1500)  # 1,500 tokens, of the 4,000 read.
    running, demos = opened(build()[0]), [SHARED * 3, f"Later. {SHARED * 3}"]
    running._load()
    steps.clear()
    for turn in range(8):
        rows = [call(f"{demos[turn % 2]} {turn}{n} {'and so on, ' * 10}", max_tokens=1) for n in range(10)]
        replies = together(running, rows)
        assert running._load().batcher._prefixes.size <= 1500
    assert sum(map(sum, steps)) < 2 * replies[0].input_tokens + 80 * 60


def test_every_step_of_every_model_runs_on_one_thread(build, monkeypatch):
    """With a thread for each burst of calls, glibc kept a heap for each, and a long compile ran out of memory."""
    engines, threads, real = [opened(build(family)[0]) for family in ("llama", "qwen3")], set(), batcher.Batcher._step
    monkeypatch.setattr(
        batcher.Batcher, "_step", lambda *given: threads.add(threading.current_thread()) or real(*given)
    )
    for turn in range(4):
        assert all(reply.text for reply in together(engines[turn % 2], [call(f"{turn}?"), call(f"{turn}!")]))
    assert len(threads) == 1


def test_a_request_is_stopped_and_not_left_waiting_when_python_exits(build, monkeypatch):
    running, worker, real = opened(build()[0]), ThreadPoolExecutor(1), batcher.Batcher._step
    monkeypatch.setattr(batcher, "worker", worker)
    monkeypatch.setattr(batcher.Batcher, "_step", lambda *given: worker.shutdown(wait=False) or real(*given))
    for text in ("In the middle of its reply?", "Afterwards?"):
        with pytest.raises(veridic.RowError) as raised:
            running.generate(call(text))
        assert raised.value.kind == "abandoned"


def test_a_shared_prefix_takes_its_room_once(build, steps):
    running = opened(build()[0])
    running._load().batcher._room = 1400
    steps.clear()
    replies = together(running, [call(f"{SHARED * 5} Question {n}?", max_tokens=30) for n in range(6)])
    assert 3 * replies[0].input_tokens > 1400 * (1 - batcher.KEPT_SHARE) and max(map(len, steps)) >= 3


def test_requests_that_do_not_fit_together_take_turns(build, steps, monkeypatch):
    monkeypatch.setattr(engine, "working_memory", lambda device: 1000)
    running = opened(build()[0])
    running._load()
    steps.clear()
    assert all(reply.text for reply in together(running, [call(f"Question {n}?") for n in range(4)]))
    assert max(map(len, steps)) == 1


@pytest.mark.parametrize("error", [torch.OutOfMemoryError(), RuntimeError("can't allocate memory: you tried to")])
def test_a_batch_that_runs_out_of_memory_is_split_and_gives_the_same_replies(build, monkeypatch, error):
    running, real = opened(build()[0]), forward.Packed.__call__
    calls = [call(f"{n}. {SHARED}", temperature=1, seed=n, max_tokens=12) for n in range(5)]
    expected, failures = [running.generate(each).text for each in calls], []

    def cramped(self, chunks):
        is_writing = all(len(each.tokens) < 9 for each in chunks)  # So some fail in the middle of their replies.
        if (is_writing and len(chunks) > 1) or any(len(each.sequence.tokens) > 300 for each in chunks):
            failures.append(len(chunks))
            raise error
        return real(self, chunks)

    monkeypatch.setattr(forward.Packed, "__call__", cramped)
    assert [reply.text for reply in together(running, calls)] == expected
    assert failures
    with pytest.raises(veridic.RowError, match="alone does not fit"):
        running.generate(call(SHARED * 5))
    assert running.generate(calls[0]).text == expected[0]


@pytest.mark.slow
def test_with_a_seed_and_one_request_at_a_time_sampled_replies_repeat(build, steps):
    options = {"model": build()[0], "method": "cot-voting", "max_tokens": 40, "cache": False, "concurrency": 1}
    results = [veridic.verify(**ROWS["verify"], **options, seed=seed) for seed in (1, 1, 2)]
    # A score's last digits depend on what the prefix cache held.
    traces = [[step.model_dump(exclude={"scores", "values"}) for step in result.steps] for result in results]
    assert traces[0] == traces[1] != traces[2]
    assert results[0].steps[-1].values == pytest.approx(results[1].steps[-1].values, abs=1e-4)
    assert max(map(len, steps[2:])) == 1  # The first two are the trial on loading.


@pytest.mark.parametrize("precision", NARROW)
@pytest.mark.parametrize("family", ["llama", "mistral"])
@pytest.mark.slow
def test_a_narrower_number_type_gives_nearly_the_same_scores_and_has_replies_of_its_own(build, family, precision):
    # Larger random weights amplify rounding, which in int8 is twice as coarse on a CPU without VNNI.
    options = {**ROWS["verify"], "model": build(family, initializer_range=0.12)[0]}
    wide, narrow = (veridic.verify(**options, precision=each) for each in ("float32", precision))
    assert narrow.scores == pytest.approx(wide.scores, abs=0.03)
    assert (narrow.scores != wide.scores, narrow.usage.cached) == (True, 0)


@pytest.mark.parametrize("family", ["llama", "lfm2"])
def test_scores_and_entropy_match_the_models_own_probabilities(build, family):
    folder, model, tokenizer = build(family)
    form = [Slot(name="label", kind="label", options=["1 2", "1 3", "4"])]
    reply, ids = opened(folder).generate(call("Pick.", form=form)), prompt_tokens(tokenizer, "Pick.")
    with torch.no_grad():
        first = model(ids).logits[0, -1]
        later = model(torch.cat([ids, torch.tensor([tokenizer.encode("1 ")])], 1)).logits[0, -1]
    one, four = first[tokenizer.convert_tokens_to_ids(["1", "4"])].softmax(0).tolist()
    two, three = later[tokenizer.convert_tokens_to_ids(["2", "3"])].softmax(0).tolist()
    assert reply.scores == pytest.approx({"1 2": one * two, "1 3": one * three, "4": four}, abs=1e-4)
    assert reply.entropies[0] == pytest.approx(torch.distributions.Categorical(logits=first).entropy().item(), abs=1e-3)


def test_a_sampled_label_follows_its_scores(build):
    running, form = opened(build()[0]), [Slot(name="label", kind="label", options=list("1234"))]
    replies = [running.generate(call("Pick.", form=form, temperature=1, seed=0, draw=str(n))) for n in range(200)]
    shares = {label: sum(reply.text == label for reply in replies) / 200 for label in "1234"}
    assert shares == pytest.approx(replies[0].scores, abs=0.1)
    assert len({reply.text for reply in replies}) > 1


@pytest.mark.parametrize("seed", range(4))
def test_even_a_random_model_keeps_to_the_form_and_the_limit(build, seed):
    folder = build()[0]
    result = veridic.answer(**ROWS["answer"], model=folder, method="sqv", max_tokens=300, seed=seed)
    assert all(step.sub_question and step.conclusion for step in result.steps)
    assert result.steps and result.usage.output_tokens <= 300
    assert any("bound" in warning for warning in result.warnings)


def test_other_types_are_constrained_too(build):
    fields = {"q": (str, dspy.InputField()), "ok": (bool, dspy.OutputField()), "n": (Literal[3, 5], dspy.OutputField())}
    with dspy.context(lm=ChatModel(opened(build()[0]), max_tokens=64), adapter=CompactAdapter()):
        prediction = dspy.Predict(dspy.Signature(fields))(q="Well?")
    assert (type(prediction.ok), prediction.n in (3, 5)) == (bool, True)


def test_a_template_that_opens_a_think_block_gets_its_thinking_tokens(build):
    folder = build(template="{{ messages[0].content }}\n<think>\n")[0]
    form = [Slot(name="label", kind="label", options=["yes", "no"])]
    reply = opened(folder, thinking_tokens=30).generate(call("Well?", form=form))
    assert (reply.text in ("yes", "no"), bool(reply.thought), reply.output_tokens) == (True, True, 31)


def test_the_tokenizers_own_special_tokens_stay_text(build):
    folder, _, tokenizer = build()
    tokens, _ = opened(folder)._load().vocabulary.prompt(call("<repo_name> and <|im_end|>").messages)
    assert (tokens.count(tokenizer.convert_tokens_to_ids("<repo_name>")), tokens.count(tokenizer.eos_token_id)) == (
        0,
        2,
    )


def test_output_that_is_not_finite_is_an_error_row(build):
    (result,) = veridic.load("verify", model=build(spoil=True)[0]).batch([ROWS["verify"]])
    assert (result.verdict, result.error.kind) == (None, "not_finite")


def test_a_changed_folder_does_not_get_the_old_models_replies(build):
    folder = build()[0]
    assert [veridic.verify(**ROWS["verify"], model=folder).usage.cached for _ in range(2)] == [0, 1]
    (folder / "model.safetensors").write_bytes((build("llama")[0] / "model.safetensors").read_bytes())
    assert veridic.verify(**ROWS["verify"], model=folder).usage.cached == 0


def test_damaged_or_missing_weights_get_one_line(build, cli):
    folder = build()[0]
    command = ["verify", "-a", "x", "-c", "y", "--model", folder]
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "num_hidden_layers": 3}))
    cli("--help")
    assert cli(*command).refused("Cannot load", "lack")
    (folder / "model.safetensors").write_bytes(b"not weights")
    assert cli(*command).refused("Cannot load")
    (folder / "model.safetensors").unlink()
    assert cli(*command).refused("no safetensors weights")


@pytest.mark.parametrize(
    ("flags", "dtype"),
    [
        ({"avx2": True, "avx512_bf16": False}, torch.float32),
        ({"avx512_bf16": True}, torch.bfloat16),
        ({"amx_bf16": True}, torch.bfloat16),
    ],
)
def test_the_number_type_follows_the_cpu(monkeypatch, flags, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: flags)
    assert hardware.pick_dtype(torch.device("cpu")) == dtype


@pytest.mark.parametrize(("family", "dtype"), [("gemma3", torch.float32), ("llama", torch.float16)])
def test_an_older_card_gets_float16_unless_the_model_overflows_in_it(monkeypatch, family, dtype):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    assert hardware.chat_dtype(torch.device("cuda"), None, family) == dtype
