import subprocess
import sys
from pathlib import Path

from support.surface import pinned, surface

ROOT = Path(__file__).parents[2]


def test_nothing_that_was_promised_is_gone_or_changed():
    assert sorted(pinned() - surface()) == []


def test_nothing_becomes_public_by_accident():
    assert sorted(surface() - pinned()) == [], "If these are meant to be promises, run `make docs`."


def test_the_command_reference_is_current(tmp_path):
    command = ["typer", "veridic.cli.main", "utils", "docs", "--name", "veridic", "--title", "Commands"]
    subprocess.run([sys.executable, "-m", *command, "--output", tmp_path / "now.md"], check=True)
    assert (tmp_path / "now.md").read_text() == (ROOT / "docs" / "commands.md").read_text(), "Run `make docs`."
