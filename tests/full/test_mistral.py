"""With `mistral_common` installed, transformers prefers a tokenizer of Mistral's that has no chat template."""

import shutil
from pathlib import Path

import mistral_common
from transformers import AutoTokenizer, MistralConfig

from veridic.models.embedded.loading import chat_config_and_tokenizer
from veridic.models.weights.hub import ModelFiles

from support import TINY


def test_a_mistral_folder_is_a_chat_model(tmp_path):
    AutoTokenizer.from_pretrained(ModelFiles(TINY).folder).save_pretrained(tmp_path)
    MistralConfig().save_pretrained(tmp_path)
    shutil.copy(min((Path(mistral_common.__file__).parent / "data").glob("tekken*.json")), tmp_path / "tekken.json")
    assert "Mistral" in type(AutoTokenizer.from_pretrained(tmp_path)).__name__
    assert chat_config_and_tokenizer(ModelFiles(str(tmp_path)))[1].chat_template
