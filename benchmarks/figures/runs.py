"""Each published run: its command, and where its summary is kept."""

import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from veridic.eval.summary import Summary

SUMMARIES = Path(__file__).parent / "summaries"


@dataclass(frozen=True)
class Run:
    benchmark: str
    rows: int
    method: str = "grounded"

    @property
    def command(self) -> str:
        return f"veridic eval {self.benchmark} --limit {self.rows} --method {self.method}"

    @property
    def file(self) -> Path:
        return SUMMARIES / f"{self.benchmark}-{self.rows}-{self.method}.json"

    def stored(self) -> Summary | None:
        return Summary.load(self.file) if self.file.exists() else None

    def run(self, work: Path) -> None:
        """It resumes in `work`. Error rows count as wrong, and do not stop it."""
        folder = work / self.file.stem
        subprocess.run(
            [sys.executable, "-m", *shlex.split(self.command), "--max-errors", "1", "-o", folder], check=True
        )
        summary = Summary.load(folder / self.benchmark / self.method / "summary.json")
        for scores in summary.baselines.values():
            scores.groups = {}
        self.file.write_text(f"{summary.model_dump_json()}\n", encoding="utf-8")


_ROWS = {"confiqa": 105, "triviaqa": 100, "nq": 100, "vast": 600, "semeval": 600}
_SETS = "squad-noisy faitheval-counterfactual confiqa triviaqa nq musique musique-hard wice qags faithbench markdown"
RUNS = [Run(name, _ROWS.get(name, 200)) for name in [*_SETS.split(), "vast", "semeval"]]
