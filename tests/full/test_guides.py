"""Each guide's commands, as they stand in it, on real models and in a copy of the checkout."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.commands import read_rows, write_rows
from support.sheets import lines_of, relabel

ROOT = Path(__file__).parents[2]


@pytest.fixture
def follow(tmp_path, monkeypatch):
    """Gives what each of a guide's blocks prints, in turn."""
    shutil.copytree(ROOT, tmp_path / "copy", ignore=shutil.ignore_patterns(".*", "build", "runs", "__pycache__"))
    monkeypatch.chdir(tmp_path / "copy")
    subprocess.run(["make", "shape"], check=True, capture_output=True)
    monkeypatch.setenv("PYTHONPATH", f"{Path('build/shape').resolve()}{os.pathsep}{Path.cwd()}")
    monkeypatch.setenv("PYTHONSAFEPATH", "1")  # Or the package's other folders would come from the installed checkout.
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def blocks(guide):
        for kind, block in re.findall(r"```(sh|diff)\n(.*?)```", Path(f"docs/guides/{guide}.md").read_text(), re.S):
            yield run(block) if kind == "sh" else patch(block)

    return blocks


def run(block):
    done = subprocess.run(["bash", "-ec", block], capture_output=True, text=True)
    print(done.stdout, done.stderr)
    assert done.returncode == 0, block
    return done.stdout + done.stderr


def patch(block):
    for name, line, added in re.findall(r"--- (.*)\n (.*\n)\+(.*\n)", block):
        before, after = Path(name).read_text().split(line)
        Path(name).write_text(before + line + added + after)


def test_an_engineer_checks_an_export_gates_on_it_and_compares_the_next(follow):
    found, *_, compared = follow("rag")
    results = read_rows("results.jsonl")
    failed = [claim["statement"] for row in results[:5] for claim in row["claims"] if claim["verdict"] == "incorrect"]
    assert "retrieved_contexts" in found and "sixteen bicycles" in Path("checked.html").read_text()
    assert len(failed) == 2 and "sixteen" in failed[0] and "Water bowls" in failed[1]
    assert [row["verdict"] for row in results] == [*["correct", "incorrect"] * 2, "correct", "no_claims"]
    assert "space for six bicycles" in read_rows("checked.xlsx.jsonl")[1]["repaired"]
    assert "3 worse, 2 better, 1 the same" in compared and "checked differently" not in compared
    refusals = [row["input"] | {"response": "Sorry, I couldn't find that in the documents."} for row in results]
    gate = re.search(r"(?s)veridic verify \S+( --fail-on.*?) >", Path("docs/guides/rag.md").read_text())[1]
    said = run(f"! veridic verify {write_rows('refusals.jsonl', refusals)}{gate}")
    assert "of the results are answerable" in said and "of the results are no_claims" in said


def test_an_analyst_codes_corrects_and_compiles(follow):
    key = [line.split() for line in (ROOT / "tests/full/comments-key.txt").read_text().splitlines()[1:]]
    labels = {
        (line["Comment"], f"the {target}"): label
        for line, own in zip(lines_of("examples/comments.csv"), key, strict=True)
        for target, label in zip(["tram", "toll", "bike lanes"], own, strict=True)
    }
    blocks = follow("spreadsheet")
    coded, _ = next(blocks), next(blocks)
    assert "on 3 targets" in coded and coded.count("Suburbs") == 3
    relabel("checked.csv", [labels[line["text"], line["target"]] for line in lines_of("checked.csv")])
    agreement, compiled, _ = blocks
    assert "alpha" in agreement and "the toll: 24 results" in agreement and "Gain" in compiled
    right = [
        row["verdict"] == labels[row["input"]["Comment"], row["target"]] for row in read_rows("recoded.xlsx.jsonl")
    ]
    assert len(right) == 72 and sum(right) > 54


def test_a_researcher_adds_compares_exports_and_distils(follow):
    *_, compared, _, distilled = follow("research")
    assert "quote-first" in compared and "Copy the sentence" in Path("prompts/judge.md").read_text()
    assert {row["error"] for row in read_rows("runs/digits/digits/quote-first/results.jsonl")} == {None}
    assert Path("student/adapter_model.safetensors").exists() and "balanced accuracy" in distilled
