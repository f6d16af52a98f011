import json
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from rich.progress import Progress

from veridic.cli.terminal import progress_bar
from veridic.errors import UsageError
from veridic.jobs import JOBS
from veridic.models.weights import hub
from veridic.models.weights.hub import ModelFiles, quiet_loading
from veridic.models.weights.revisions import PINNED
from veridic.programs.calls import fan_out
from veridic.settings import DEFAULT_MODEL


def test_every_default_model_is_pinned():
    readers = (job.methods["grounded"].reader for job in JOBS.values())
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


@pytest.fixture
def fetched(monkeypatch, tmp_path):
    """The weights' downloads from a hub of two shards, which makes its three bars as the real one does."""
    downloads, shards = [], ["model-1.safetensors", "model-2.safetensors"]
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": dict(enumerate(shards))}))

    def snapshot(_, allow_patterns, tqdm_class=None, dry_run=False, **more):
        if dry_run:
            return [SimpleNamespace(filename=name, file_size=4_000_000) for name in shards]
        if tqdm_class and allow_patterns == hub._WEIGHTS:
            downloads.append(shards)
            network, disk, files = (tqdm_class(desc="Fetching", total=2, unit=unit) for unit in ("B", "B", "it"))
            for name in shards:
                for bar, count in ((network, 4_000_000), (disk, 4_000_000), (files, 1)):
                    bar.update(count)
                (tmp_path / name).touch()
        return tmp_path

    monkeypatch.setattr(hub, "snapshot_download", snapshot)
    return downloads


def test_in_a_log_a_download_is_one_line_with_its_size(fetched, capsys, caplog):
    files = ModelFiles("someone/else")
    fan_out(lambda _: files.with_weights(), range(4))
    assert caplog.messages == ["Downloading someone/else (8 MB). This happens once."]
    assert len(fetched) == 1
    assert capsys.readouterr().err.replace(caplog.messages[0], "").strip() == ""


@pytest.mark.parametrize("during_a_run", [False, True])
def test_in_a_terminal_a_download_has_one_bar_with_sizes(fetched, capsys, monkeypatch, during_a_run):
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("veridic.models.weights.progress.are_progress_bars_disabled", lambda: False)
    bars, stop = [], Progress.stop
    monkeypatch.setattr(Progress, "stop", lambda bar: bars.append(bar) or bar.refresh() or stop(bar))
    with progress_bar("direct") if during_a_run else nullcontext():
        ModelFiles("someone/else").with_weights()
    shown = capsys.readouterr().err
    assert "8.0/8.0 MB" in shown
    assert "Fetching" not in shown
    assert (len(bars), len({bar.console for bar in bars})) == (1 + during_a_run, 1)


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
