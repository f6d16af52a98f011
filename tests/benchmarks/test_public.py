"""The published files: their counts, and that no source reaches two splits."""

import gzip
import json
from collections import Counter

import pytest
from sklearn.metrics import balanced_accuracy_score

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.inputs import AnswerInputs, StanceInputs, VerifyInputs
from veridic.text.words import normalise, words

INPUTS = {"answer": AnswerInputs, "verify": VerifyInputs, "stance": StanceInputs}
VERDICTS = {
    "answer": {"answered", "unanswerable", "conflict"},
    "verify": {"correct", "incorrect"},
    "stance": {"favor", "against", "neutral"},
}
SIZES = {
    "faitheval-counterfactual": {"dev": 284, "test": 716},
    "confiqa": {"dev": 45, "test": 105},
    "triviaqa": {"dev": 207, "test": 493},
    "nq": {"dev": 191, "test": 509},
    "squad-noisy": {"dev": 276, "test": 672},
    "musique": {"dev": 563, "test": 1204},
    "musique-hard": {"dev": 552, "test": 1167},
    "wice": {"dev": 349, "test": 358},
    "qags": {"dev": 219, "test": 495},
    "faithbench": {"dev": 104, "test": 262},
    "ragtruth": {"dev": 253, "test": 2595},
    "ragtruth-sample": {"test": 153},
    "llm-aggrefact": {"test": 889},
    "semeval": {"test": 4870},
    "vast": {"train": 13466, "dev": 2062, "test": 3006},
}


def count(rows, key):
    return Counter((row | row["groups"])[key] for row in rows)


@pytest.mark.parametrize("name", SIZES)
def test_each_split_has_its_size_and_valid_rows(rows, name):
    benchmark = BENCHMARKS[name]
    assert {split: len(rows(name, split)) for split in benchmark.splits} == SIZES[name]
    every = [row for split in benchmark.splits for row in rows(name, split)]
    assert len({row["id"] for row in every}) == len(every)
    assert json.loads(json.dumps(every)) == every
    for row in every:
        INPUTS[benchmark.job].read(row)
        assert row["label"] in VERDICTS[benchmark.job]
        assert bool(row.get("reference")) == (row["label"] == "answered")
        assert all(isinstance(value, str) for value in row["groups"].values())


def test_faitheval_options(rows):
    assert Counter(len(row["choices"]) for row in rows("faitheval-counterfactual")) == {4: 995, 3: 3, 5: 2}
    assert not any("justification" in row for row in rows("faitheval-counterfactual"))


def test_confiqa_has_the_altered_contexts_and_their_answers(rows):
    stated = [row for row in rows("confiqa") if row["reference"][0].lower() in row["context"][0].lower()]
    assert count(rows("confiqa"), "subset") == {"QA": 50, "MR": 50, "MC": 50}
    assert count(stated, "subset") == {"QA": 48, "MR": 47, "MC": 45}


def test_followrag_has_three_passages_and_no_fragments(rows):
    for row in rows("nq") + rows("triviaqa"):
        assert len(row["context"]) == 3
        assert not {"UN", "h", "M"} & set(row["reference"])
        assert '""' not in row["question"]


def test_wice_labels_and_supporting_lines(rows):
    kinds = ("supported", "partially_supported", "not_supported")
    assert count(rows("wice", "dev"), "support") == dict(zip(kinds, (115, 191, 43), strict=True))
    assert count(rows("wice", "test"), "support") == dict(zip(kinds, (111, 215, 32), strict=True))
    for row in rows("wice"):
        assert (row["label"] == "correct") == (row["support"] == "supported")
        assert all(max(lines) <= row["context"][0].count("\n") for lines in row["supporting_sentences"])


def test_qags_takes_the_majority(rows):
    assert count(rows("qags"), "label") == {"correct": 531, "incorrect": 183}
    assert len({row["context"][0] for row in rows("qags")}) == 235


def test_faithbench_labels_give_the_detectors_their_known_scores(rows):
    every = rows("faithbench")
    assert count(every, "label") == {"incorrect": 232, "correct": 134}
    for peer, score in {"GPT-4-Turbo": 0.59, "GPT-4o": 0.58, "HHEM-2.1": 0.55, "TrueTeacher": 0.54}.items():
        found = balanced_accuracy_score([row["label"] for row in every], [row["peers"][peer] for row in every])
        assert found == pytest.approx(score, abs=0.01)


def test_semeval_targets(rows):
    assert count(rows("semeval", "test"), "target") == {
        "Donald Trump": 707,
        "Hillary Clinton": 984,
        "Feminist Movement": 949,
        "Legalization of Abortion": 933,
        "Atheism": 733,
        "Climate Change is a Real Concern": 564,
    }
    assert not any("#SemST" in row["text"] for row in rows("semeval", "test"))


def test_vast_labels_and_shots(rows):
    assert count(rows("vast", "dev"), "label") == {"against": 684, "favor": 681, "neutral": 697}
    assert count(rows("vast", "test"), "label") == {"against": 1018, "favor": 944, "neutral": 1044}
    assert count(rows("vast", "dev"), "shot") == {"zero-shot": 1019, "few-shot": 1043}
    assert count(rows("vast", "test"), "shot") == {"zero-shot": 1460, "few-shot": 1546}
    # The file has 5,595, 5,327 and 2,555, of which eleven have lost their post.
    assert count(rows("vast", "train"), "label") == {"against": 5595, "favor": 5317, "neutral": 2554}


def test_vast_train_does_not_call_a_post_neutral_on_its_own_topic(rows):
    sided = {(row["text"], row["target"]) for row in rows("vast", "train") if row["label"] != "neutral"}
    neutral = [(row["text"], row["target"]) for row in rows("vast", "train") if row["label"] == "neutral"]
    assert sum(pair in sided for pair in neutral) < 0.05 * len(neutral)


def test_vast_shares_no_post_and_no_zero_shot_topic_with_train(rows):
    assert not {row["text"] for row in rows("vast", "train")} & {row["text"] for row in rows("vast")}
    unseen = {row["target"] for row in rows("vast") if row["groups"]["shot"] == "zero-shot"}
    assert not unseen & {row["target"] for row in rows("vast", "train")}


def phrases(row):
    found = words(row["context"][0])
    return [tuple(found[start : start + 8]) for start in range(len(found) - 7)]


@pytest.mark.parametrize(
    ("names", "sources"),
    [
        ("faitheval-counterfactual", lambda row: [normalise(row["question"]), *row["context"]]),
        ("confiqa", lambda row: [row["question"], *row["context"]]),
        ("triviaqa nq", lambda row: [passage["source"] for passage in row["context"]]),
        ("squad-noisy", lambda row: [row["article"], *row["context"]]),
        ("musique musique-hard", lambda row: [*row["id"].split("__")[1].split("_"), *row["context"]]),
        ("wice", lambda row: [row["article"], *row["context"]]),
        ("qags", lambda row: row["context"]),
        ("faithbench", phrases),
        ("vast", lambda row: [row["text"]]),
    ],
)
def test_dev_and_test_share_no_source(rows, names, sources):
    dev, test = (
        {source for name in names.split() for row in rows(name, split) for source in sources(row)}
        for split in ("dev", "test")
    )
    assert not dev & test


def test_part_of_a_set_splits_as_the_whole_does(rows, data, write):
    squad = json.loads(gzip.decompress((data / "squad/dev-v2.0-half.json.gz").read_bytes()))
    folder = write("squad/dev-v2.0.json", {"data": squad["data"][:3]})
    for name in ("squad_golden.json.gz", "squad_negative.json.gz"):
        (folder / "squad" / name).symlink_to(data / "squad" / name)
    titles = {article["title"] for article in squad["data"][:3]}
    whole = {row["id"]: row for row in rows("squad-noisy", "test") if row["article"] in titles}
    assert {row["id"]: row for row in BENCHMARKS["squad-noisy"].rows("test", folder)} == whole
