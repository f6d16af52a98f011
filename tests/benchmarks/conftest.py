import json
from functools import cache

import pytest

from veridic.eval.benchmarks.catalog import BENCHMARKS


@pytest.fixture(scope="session")
def rows(data):
    """`rows(name, split)` from the public files, read once. Without a split, dev and test together."""

    @cache
    def load(name, split=None):
        return BENCHMARKS[name].rows(split, data) if split else load(name, "dev") + load(name, "test")

    return load


@pytest.fixture
def write(tmp_path):
    """Saves text, or records as JSON or JSON Lines, in a data folder, and returns that folder."""

    def save(name, content):
        if not isinstance(content, str):
            content = "\n".join(map(json.dumps, content)) if name.endswith(".jsonl") else json.dumps(content)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
        return tmp_path

    return save
