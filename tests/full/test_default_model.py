"""The default chat model itself, whose rounding no tiny model has."""

import pytest

from veridic.models.embedded import engine, forward
from veridic.settings import Settings

from support.precisions import NARROW


@pytest.mark.parametrize("precision", ["float32", *NARROW])
def test_the_default_chat_model_is_batched_in_every_precision(precision, monkeypatch):
    monkeypatch.setattr(engine, "_loaded", {})
    running = engine.EmbeddedEngine(Settings(precision=precision, device="cpu"))
    assert isinstance(running._load().batcher._forward, forward.Packed)
