"""Each published run: its command, and where its summary is kept."""

import shlex
import subprocess
import sys
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from veridic.eval.summary import Summary

SUMMARIES = Path(__file__).parent / "summaries"
RAGAS = "ragas"


def call(command: str, *more: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *shlex.split(command), *more], check=True)


@dataclass(frozen=True)
class Run:
    benchmark: str
    rows: int
    method: str = "grounded"
    flags: str = ""

    @property
    def command(self) -> str:
        return f"veridic eval {self.benchmark} --limit {self.rows} --method {self.method} {self.flags}"

    @property
    def title(self) -> str:
        return "RAGAS" if self.method == RAGAS else f"`{self.method}`" + ", compiled" * ("--program" in self.flags)

    @property
    def file(self) -> Path:
        return SUMMARIES / f"{self.benchmark}-{self.rows}-{self.method}.json"

    def stored(self) -> Summary | None:
        return Summary.load(self.file) if self.file.exists() else None

    def run(self, work: Path) -> None:
        summary = self._summary(work / self.file.stem)
        for scores in summary.baselines.values():
            scores.groups = {}
        self.file.write_text(f"{summary.model_dump_json()}\n", encoding="utf-8")

    def _summary(self, folder: Path) -> Summary:
        """It resumes in `folder`. Error rows count as wrong, and do not stop it."""
        if self.method == RAGAS:
            from benchmarks.figures.ragas_peer import summary_of

            return summary_of(self.benchmark, self.rows, folder)
        call(self.command, "--max-errors", "1", "-o", folder)
        return Summary.load(folder / self.benchmark / self.method / "summary.json")


_TIMED = "--no-cache --seed 0"  # Their seconds are published, so nothing else should run meanwhile.


def _side_by_side(job: str, benchmark: str, paper: str) -> list[Run]:
    chat = f"{_TIMED} --precision int8"
    greedy = f"{chat} --temperature 0"
    flags = {"grounded": _TIMED, "direct": greedy, "cot": greedy, paper: f"{chat} --program {job}-{paper}"}
    return [Run(benchmark, 60, *each) for each in flags.items()]


_ROWS = {
    **{"squad-noisy": 672, "faitheval-counterfactual": 716, "confiqa": 105, "triviaqa": 493, "nq": 509},
    **{"ragtruth": 450, "markdown": 200, "qags": 495, "faithbench": 262, "musique-hard": 1167},
    **{"wice": 100, "llm-aggrefact": 889, "vast": 600, "semeval": 600},
}
EVERY_BENCHMARK = {name: Run(name, rows) for name, rows in _ROWS.items()}
SIDE_BY_SIDE = {
    "answer": _side_by_side("answer", "squad-noisy", "sqv"),
    "verify": _side_by_side("verify", "musique", "self-resolve"),
    "stance": _side_by_side("stance", "vast", "mpv"),
}
BESIDE_RAGAS = [Run("musique-hard", 20, method, _TIMED) for method in ("grounded", RAGAS)]
DIRECT = [Run(name, 150, "direct", "--precision int8") for name in ("vast", "musique")]
RUNS = [*EVERY_BENCHMARK.values(), *DIRECT, *chain(*SIDE_BY_SIDE.values()), *BESIDE_RAGAS]
