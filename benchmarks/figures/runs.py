"""Each published run: its command, and where its summary is kept."""

import shlex
import subprocess
import sys
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO

from veridic.eval.summary import Summary
from veridic.settings import DEFAULT_MODEL

SUMMARIES = Path(__file__).parent / "summaries"
RAGAS = "ragas"


def call(command: str, *more: str | Path, output: IO[bytes] | None = None) -> None:
    subprocess.run([sys.executable, "-m", *shlex.split(command), *more], check=True, stdout=output)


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

    def run(self, work: Path, *more: str | Path) -> None:
        summary = self._summary(work / self.file.stem, *more)
        for scores in summary.baselines.values():
            scores.groups = {}
        self.file.write_text(f"{summary.model_dump_json()}\n", encoding="utf-8")

    def _summary(self, folder: Path, *more: str | Path) -> Summary:
        """It resumes in `folder`. Error rows count as wrong, and do not stop it."""
        if self.method == RAGAS:
            from benchmarks.figures.ragas_peer import summary_of

            return summary_of(self.benchmark, self.rows, folder)
        call(self.command, *more, "--max-errors", "1", "-o", folder)
        return Summary.load(folder / self.benchmark / self.method / "summary.json")


@dataclass(frozen=True)
class StudentRun(Run):
    """A student of the default chat model, which the reader teaches."""

    training: str = ""
    name: str = ""  # Of its rows in `student_rows`, and of its folder.
    start: "StudentRun | None" = None  # The student that it goes on from.

    @property
    def printing_rows(self) -> str:
        return f"benchmarks.figures.student_rows {self.name}"

    def distilling(self, work: Path) -> str:
        def path(name: str) -> str:
            return shlex.quote(str(work / name))

        base = f"--student {DEFAULT_MODEL} --method {self.method}"
        start = f"--adapter {path(self.start.name)}" if self.start else base
        flags = f"{start} --teacher grounded {self.training} -o {path(self.name)}"
        return f"veridic distill answer {path(f'{self.name}.jsonl')} {flags}"

    @property
    def file(self) -> Path:
        return super().file.with_stem(f"{super().file.stem}-{self.name}")

    def run(self, work: Path, *more: str | Path) -> None:
        self._train(work)
        super().run(work, "--adapter", work / self.name, *more)

    def _train(self, work: Path) -> None:
        """A finished student is not trained again."""
        if self.start:
            self.start._train(work)
        work.mkdir(parents=True, exist_ok=True)
        with (work / f"{self.name}.jsonl").open("wb") as output:
            call(self.printing_rows, output=output)
        call(self.distilling(work))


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
_TRAINING = (
    "--noise none --no-balance --aside 0 --epochs 1 --batch 2 --learning-rate 5e-4 --layers 11 --max-length 1060"
)
_FIRST = StudentRun("squad-noisy", 100, "sqv", "--precision int8 --temperature 0", _TRAINING, "conflicts")
STUDENTS = [_FIRST, replace(_FIRST, name="near-misses", start=_FIRST)]
RUNS = [*EVERY_BENCHMARK.values(), *DIRECT, *chain(*SIDE_BY_SIDE.values()), *BESIDE_RAGAS, *STUDENTS]
