"""Students with real tokenizers and tiny random weights. They really train, and show no quality."""

import gc
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import llguidance.hf
import pytest
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoModelForSequenceClassification, AutoTokenizer

from veridic.jobs import JOBS
from veridic.models.weights.hub import ModelFiles
from veridic.reader.heads import FILLER, Heads

from support import TINY
from support.commands import read_rows, write_rows
from support.labelled import labelled, oracle

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SMALL_OF = {
    "llama": {**SMALL, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.2},
    "deberta-v2": {**SMALL, "pooler_hidden_size": 32},
}


_tokenizer, _guide = lru_cache(8)(AutoTokenizer.from_pretrained), lru_cache(2)(llguidance.hf.from_tokenizer)


@pytest.fixture(autouse=True)
def quick_stages(monkeypatch):
    """Each stage reads its tokenizers and collects garbage, which would be most of these tests' time."""
    monkeypatch.setattr(AutoTokenizer, "from_pretrained", lambda path, **how: _tokenizer(Path(path).resolve(), **how))
    monkeypatch.setattr(llguidance.hf, "from_tokenizer", _guide)
    gc.freeze()
    yield
    gc.unfreeze()


@pytest.fixture(scope="session")
def shrunk(tmp_path_factory):
    home = tmp_path_factory.mktemp("models")

    def folder_of(name, auto_class):
        if not (folder := home / name.replace("/", "-")).exists():
            source = ModelFiles(name).folder
            config = AutoConfig.from_pretrained(source)
            config.update(SMALL_OF[config.model_type])
            torch.manual_seed(0)
            auto_class.from_config(config, dtype=torch.float32).save_pretrained(folder)
            AutoTokenizer.from_pretrained(source).save_pretrained(folder)
        return str(folder)

    return folder_of


@pytest.fixture(scope="session")
def chat(shrunk):
    return shrunk(TINY, AutoModelForCausalLM)


def adapter_with_heads(base, folder):
    torch.manual_seed(0)
    get_peft_model(AutoModel.from_pretrained(base), LoraConfig(target_modules=["dense"])).save_pretrained(folder)
    heads = Heads(SMALL["hidden_size"])
    heads.token.bias.data[FILLER] = -20  # Every sentence is a claim.
    save_file(heads.state_dict(), folder / "heads.safetensors")


@pytest.fixture
def small_reader(shrunk, monkeypatch, tmp_path):
    """Gives a job a small reader, and returns the folder of its base."""

    def shrink(job):
        method = JOBS[job].methods["grounded"]
        folder = shrunk(method.reader, AutoModelForSequenceClassification)
        monkeypatch.setitem(JOBS[job].methods, "grounded", replace(method, reader=folder))
        monkeypatch.setattr("veridic.compiled.student.SHIPPED_READER", tmp_path / "shipped")
        monkeypatch.setattr("veridic.batch.assembly.shipped_names", list)
        adapter_with_heads(folder, tmp_path / "shipped")
        return folder

    return shrink


@pytest.fixture
def teacher():
    from support.server import ScriptedServer

    with ScriptedServer() as server:
        server.script = oracle
        server.teaching = ["--teacher", "scripted", "--teacher-base-url", server.url]
        yield server


@pytest.fixture
def distill(cli, chat):
    """Runs the command on rows whose text gives their label away. `until` names the last stage."""

    def run(job, *flags, rows=None, until=None, student=chat):
        write_rows("rows.jsonl", rows or labelled(job, 18))
        order = ["noise", "traces", "filter", "train"]
        stages = [f"--stage={stage}" for stage in order[: order.index(until) + 1]] if until else []
        return cli(
            "distill", job, "rows.jsonl", "-o", "out", *(["--student", student] if student else []), *stages, *flags
        )

    run.made = lambda name: read_rows(Path("out/work") / f"{name}.jsonl")
    return run
