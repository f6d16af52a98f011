"""Rounds of the reader's training, on a tiny encoder and the written records."""

from random import Random

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForSequenceClassification

from veridic.errors import UsageError
from veridic.models.weights.hub import ModelFiles
from veridic.models.weights.lora import Lora
from veridic.reader import weights
from veridic.reader.tokens import vocabulary_in
from veridic.reader.wording import BASE, FAST_BASE
from veridic.train.reader import course, rounds
from veridic.train.reader.examples import Example, reply_example
from veridic.train.reader.learner import Learner
from veridic.train.reader.losses import imitation, loss_of
from veridic.train.reader.sources import Source, written
from veridic.train.reader.targets import targets_of

CPU = torch.device("cpu")
TEXTS = [f"Ferry number {n} leaves the old quay at dawn, and is back before the tide turns." for n in range(12)]
FERRIES = Source("ferries", 1, TEXTS, lambda text, draw: [reply_example([text], "", "It leaves at dawn.", [])])


@pytest.fixture(scope="module")
def vocabulary():
    return vocabulary_in(ModelFiles(BASE).folder)


@pytest.fixture
def train(shrunk, monkeypatch, tmp_path):
    monkeypatch.setattr(rounds, "BASE", shrunk(BASE, AutoModelForSequenceClassification))
    monkeypatch.setattr(rounds, "FAST_BASE", shrunk(FAST_BASE, AutoModelForSequenceClassification))
    monkeypatch.setattr(rounds, "sources", lambda folder: written()["verify"][3:4])
    monkeypatch.setattr(rounds, "held_out", lambda data: set())
    monkeypatch.setattr(rounds, "Validation", lambda *given: lambda learner: {"score": 0.5})
    monkeypatch.setattr("veridic.train.loop.CHECKPOINT_SECONDS", 0)

    def run(name, start=None, progress=lambda *given: None, **more):
        return rounds.run(rounds.Round(tmp_path, tmp_path / name, 0.006, start, 1e-2, **more), progress)

    return run


def contexts(drawn):
    return [Example.model_validate_json(lesson.example).query.context for lesson in drawn]


def test_a_row_comes_again_only_after_all_the_others(vocabulary):
    history = course.History()
    seen = [each for _ in range(4) for each in contexts(course.drawn([FERRIES], 0.3, history, vocabulary, set()))]
    assert len(seen) > len(TEXTS) and seen == (TEXTS * 2)[: len(seen)]


def test_a_row_that_shares_words_with_a_held_out_one_is_left_out(vocabulary):
    banned = course.runs_of_words(["FERRY number 3 leaves the old quay at dawn and is back."])
    assert set(TEXTS) - set(contexts(course.drawn([FERRIES], 1, course.History(), vocabulary, banned))) == {TEXTS[3]}


def test_a_killed_round_ends_with_the_same_weights(train, tmp_path):
    def killed(step, total, note):
        assert total > 2
        if step == 2:
            raise KeyboardInterrupt

    steps = []
    with pytest.raises(KeyboardInterrupt):
        train("killed", progress=killed)
    assert train("killed", progress=lambda step, *rest: steps.append(step)) == train("whole") and steps[0] == 3
    for name in ("adapter_model.safetensors", "heads.safetensors"):
        torch.testing.assert_close(*(load_file(tmp_path / each / name) for each in ("killed", "whole")))


def test_the_next_round_goes_on_and_replaces_no_weights(train, tmp_path):
    first, second = train("first"), train("second", tmp_path / "first")
    assert second.tokens > 1.7 * first.tokens and second.curve[: len(first.curve)] == first.curve
    with pytest.raises(UsageError, match="is not from this round"):
        train("first", tmp_path / "first")


def test_a_round_that_runs_out_of_time_counts_only_what_it_learned(train):
    late, whole = train("late", seconds=1e-9), train("whole")
    assert late.drawn == whole.drawn and 0 < late.tokens < whole.tokens


def test_the_fast_reader_learns_beside_the_large_one_and_changes_nothing_in_its_form(train, tmp_path):
    assert train("out", fast=True).curve[-1].fast == {"score": 0.5}
    large, fast = (load_file(tmp_path / "out" / each / "adapter_model.safetensors") for each in ("", rounds.FAST))
    assert large.keys() == fast.keys() and all(fast[name].any() and not fast[name].equal(large[name]) for name in fast)


def test_the_reader_gives_the_outputs_that_were_learned(train, tmp_path, vocabulary, monkeypatch):
    monkeypatch.setattr("veridic.train.reader.learner.training_dtype", lambda device: torch.float32)
    train("out")
    files, lora = ModelFiles(rounds.BASE), Lora.read(tmp_path / "out")
    tokens = [vocabulary.tokens(reply_example(TEXTS[:1], "", "It leaves at dawn.", []).query)]
    read = weights.load(files.with_weights(), lora, CPU, torch.float32).outputs(tokens)
    learned, untrained = (Learner(files, each, CPU).reading.outputs(tokens) for each in (lora, None))
    torch.testing.assert_close(read, learned, atol=1e-4, rtol=0)
    assert not torch.allclose(learned[1], untrained[1], atol=1e-2)


def test_an_example_has_the_same_loss_in_a_padded_batch_as_alone(shrunk, vocabulary):
    learner = Learner(ModelFiles(shrunk(BASE, AutoModelForSequenceClassification)), None, CPU)
    sources = [source for own in written().values() for source in own]
    examples = [each for source in sources for each in source.examples(source.rows[0], Random(0)) if each]

    def loss(batch):
        targets = targets_of([(each, vocabulary.tokens(each.query)) for each in batch])
        scores = learner.scores(targets)
        return torch.stack([loss_of(scores, targets), imitation(scores, scores, targets)])

    torch.testing.assert_close(loss(examples), sum(loss([each]) for each in examples), rtol=1e-2, atol=0)
