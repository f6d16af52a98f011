import json

import pytest

from veridic.errors import UsageError
from veridic.eval.entailment import EntailmentJudge


def test_the_real_model_tells_the_relations_and_cuts_nothing():
    premise = "The bridge opened in 1902."
    hypotheses = ["The bridge has opened.", "It opened. " * 300, "The bridge never opened.", "The bridge is very long."]
    relations = EntailmentJudge().relate([(premise, hypothesis) for hypothesis in hypotheses])
    assert relations == ["entailment", None, "contradiction", "neutral"]


def test_a_model_with_other_labels_is_refused_on_first_use(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert", "id2label": {"0": "sad", "1": "glad"}}))
    judge = EntailmentJudge(str(tmp_path))
    assert judge.relate([]) == []
    with pytest.raises(UsageError, match="not an entailment model"):
        judge.relate([("A.", "B.")])


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(UsageError, match=f"{tmp_path.name} has no config.json"):
        EntailmentJudge(str(tmp_path)).relate([("A.", "B.")])


def test_a_model_that_lacks_weights_is_refused_and_not_filled_at_random(tmp_path):
    from transformers import BertConfig, BertModel, BertTokenizer

    labels = dict(enumerate(["entailment", "neutral", "contradiction"]))
    config = BertConfig(vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, id2label=labels)
    BertModel(config).save_pretrained(tmp_path)
    BertTokenizer().save_pretrained(tmp_path)
    with pytest.raises(UsageError, match="its weights lack classifier"):
        EntailmentJudge(str(tmp_path)).relate([("A.", "B.")])
