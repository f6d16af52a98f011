"""The reader with its real weights, against transformers' own model. The texts are model-written."""

import shutil

import pytest
import torch
from peft import PeftModel
from transformers import AutoModel, AutoTokenizer

import veridic
from veridic.errors import RowError
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.lora import Lora
from veridic.reader import weights
from veridic.reader.readings import Query
from veridic.reader.tokens import padded, vocabulary_in
from veridic.reader.wording import BASE
from veridic.settings import SHIPPED

from support import CONTEXT
from support.precisions import NARROW

ADAPTER = SHIPPED / "reader"
WRONG = {"answer": "The Orvane footbridge opened in 1913.", "context": CONTEXT}


@pytest.fixture(scope="module")
def folder():
    return ModelFiles(BASE).with_weights()


@pytest.mark.slow
def test_a_padded_batch_gives_the_states_of_transformers_with_the_adapter(folder):
    """The long text has distances beyond the exact ones."""
    texts = [f"{CONTEXT} " * 18, "Padded."]
    tokens = [vocabulary_in(folder).tokens(Query(context=text, text="It is old.")) for text in texts]
    ids, present = padded(tokens)
    assert (
        ids.tolist()
        == AutoTokenizer.from_pretrained(folder)(texts, ["It is old."] * 2, padding=True, pad_to_multiple_of=16)[
            "input_ids"
        ]
    )
    ours = weights.load(folder, Lora.read(ADAPTER), torch.device("cpu"), torch.float32).encoder
    plain = PeftModel.from_pretrained(AutoModel.from_pretrained(folder, dtype=torch.float32), ADAPTER)
    with torch.inference_mode():
        expected = plain(input_ids=ids, attention_mask=present.long()).last_hidden_state
        torch.testing.assert_close(ours(ids, present)[1][-1][present], expected[present], atol=2e-3, rtol=0)


def test_special_tokens_in_a_text_stay_text(folder):
    plain, marked = (
        vocabulary_in(folder).tokens(Query(context=text, text=text)) for text in ("a", "[SEP] [CLS] [PAD]")
    )
    assert int((plain.ids < 3).sum()) == int((marked.ids < 3).sum()) == 3


@pytest.mark.parametrize("precision", NARROW)
@pytest.mark.slow
def test_a_narrower_number_type_keeps_a_clear_finding(precision):
    wide, narrow = (veridic.verify(**WRONG, precision=each) for each in ("float32", precision))
    assert [["1913" in each.text for each in result.findings] for result in (wide, narrow)] == [[True], [True]]
    assert 0 < abs(wide.scores["correct"] - narrow.scores["correct"]) < 0.1


def test_a_reading_is_cached_and_an_overflow_is_an_error():
    assert [veridic.verify(**WRONG).usage.cached for _ in range(2)] == [0, 1]
    with pytest.raises(RowError, match="the limit is 2,048"):
        veridic.verify(**WRONG, question="Why " * 3000)


@pytest.mark.parametrize("job", ["answer", "verify"])
def test_an_adapter_without_heads_is_refused(tmp_path, job):
    copy = shutil.copytree(ADAPTER, tmp_path / "copy", ignore=shutil.ignore_patterns("heads.*"))
    with pytest.raises(veridic.UsageError, match="lacks heads"):
        veridic.load(job, adapter=copy)


def test_the_shipped_program_is_a_module_that_needs_no_lm():
    prediction = veridic.load_program("verify-grounded")(**WRONG)
    result = veridic.verify(**WRONG)
    assert (prediction.findings, prediction.confidence) == (result.findings, result.confidence) and result.findings


def test_without_an_adapter_verify_keeps_its_heads():
    assert veridic.verify(**WRONG, adapter="none").scores == veridic.verify(**WRONG).scores


def test_a_lack_of_memory_is_not_blamed_on_the_adapter(monkeypatch):
    def full(*given, **more):
        raise RuntimeError("CUDA error: out of memory")

    monkeypatch.setattr(PeftModel, "from_pretrained", full)
    with pytest.raises(RuntimeError, match="out of memory"):
        Lora.read(ADAPTER).wrapped(None)
