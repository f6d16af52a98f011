import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def private_home(tmp_path_factory, monkeypatch):
    """No test reads or writes the user's caches, or sees their keys."""
    monkeypatch.setenv("VERIDIC_HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path_factory.getbasetemp() / "dspy"))
    for name in [name for name in os.environ if name.endswith("_API_KEY")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def data():
    """The folder of public benchmark files."""
    if not os.environ.get("VERIDIC_DATA"):
        pytest.skip("set VERIDIC_DATA to a folder of benchmark files")
    return Path(os.environ["VERIDIC_DATA"]).resolve()
