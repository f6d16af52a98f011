import time

import pytest

from veridic.errors import UsageError
from veridic.jobs import JOBS
from veridic.models.weights import hub
from veridic.models.weights.hub import ModelFiles, quiet_loading
from veridic.models.weights.revisions import PINNED
from veridic.programs.calls import fan_out
from veridic.settings import DEFAULT_MODEL


def test_every_default_model_is_pinned():
    readers = (name for job in JOBS.values() for name in job.methods["grounded"].readers)
    assert {DEFAULT_MODEL, *readers} <= set(PINNED)


@pytest.mark.parametrize("name", [DEFAULT_MODEL, "someone/else"])
def test_a_pinned_model_is_sought_at_its_commit_and_another_at_main(name, monkeypatch):
    asked = []

    def nowhere(_, revision, **more):
        asked.append(revision)
        raise hub.LocalEntryNotFoundError("No network.")

    monkeypatch.setattr(hub, "snapshot_download", nowhere)
    with pytest.raises(UsageError) as refusal:
        ModelFiles(f"hf:{name}")
    assert asked == [PINNED.get(name)] * 2
    assert (f"--revision {PINNED.get(name)}" in str(refusal.value)) == (name in PINNED)


def test_two_models_never_load_at_once():
    inside = []

    def load(_):
        with quiet_loading():
            inside.append(1)
            time.sleep(0.02)
            together = len(inside)
            inside.pop()
        return together

    assert fan_out(load, range(4)) == [1] * 4
