"""What compiling gains on test rows. A program whose demos hold a benchmark's text is not kept: only its scores are."""

import json
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel

from benchmarks.figures.runs import SUMMARIES, call
from veridic.compiled.artifact import read_artifact
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.summary import Summary
from veridic.metrics.intervals import Estimate
from veridic.settings import SHIPPED


class Gained(BaseModel):
    optimizer: str
    demos: int
    before: Summary
    after: Summary
    gain: Estimate


@dataclass(frozen=True)
class Gain:
    benchmark: str
    rows: int
    method: str
    flags: str  # Of the compile.
    model: str = "--precision int8"  # Flags of both the compile and the scoring.
    source: str = ""  # A file to compile on, in place of the benchmark's dev rows.
    name: str = "compiled"
    shipped: bool = False  # Whether `make compiled` has made it already, as JOB-METHOD.

    @property
    def command(self) -> str:
        job, source = BENCHMARKS[self.benchmark].job, self.source or self.benchmark
        if self.shipped:
            return f"make compiled/shipped/{job}-{self.method}.json"
        return " ".join(f"veridic compile {job} {source} --method {self.method} {self.flags} {self.model}".split())

    @property
    def file(self) -> Path:
        return SUMMARIES / f"{self.benchmark}-{self.rows}-{self.method}-{self.name}.json"

    def stored(self) -> Gained | None:
        return Gained.model_validate_json(self.file.read_bytes()) if self.file.exists() else None

    def run(self, work: Path) -> None:
        """It resumes in `work`."""
        folder, program = work / self.file.stem, work / self.file.name
        work.mkdir(parents=True, exist_ok=True)
        if self.shipped:
            program = SHIPPED / f"{BENCHMARKS[self.benchmark].job}-{self.method}.json"
        if not program.exists():
            call(self.command, "-o", program)
        systems = ["--system", f"after=program={program}", "--system", f"before=method={self.method}"]
        call(f"veridic eval {self.benchmark} --limit {self.rows} {self.model} --max-errors 1", *systems, "-o", folder)
        sides = {name: Summary.load(folder / self.benchmark / name / "summary.json") for name in ("before", "after")}
        for summary in sides.values():
            summary.baselines, summary.run = {}, {key: summary.run[key] for key in ("model", "hardware")}
        (pair,) = json.loads((folder / "comparisons.json").read_bytes())["comparisons"]
        artifact = read_artifact(program)
        assert pair["first"] == "after"
        demos = sum(len(stage.demos) for stage in artifact.stages.values())
        gained = Gained(optimizer=artifact.optimizer.name, demos=demos, gain=pair["difference"], **sides)
        self.file.write_text(f"{gained.model_dump_json()}\n", encoding="utf-8")


_PROPOSER = "HuggingFaceTB/SmolLM3-3B"
GAINS = [
    Gain("qags", 200, "grounded", "--limit 110", model=""),
    Gain("vast", 200, "direct", "--limit 150"),
    Gain("vast", 200, "direct", f"--limit 150 --budget 330 --optimizer mipro --teacher {_PROPOSER}", name="mipro"),
    Gain("vast", 200, "direct", "", name="shipped", shipped=True),
    Gain("musique", 150, "direct", "--limit 70"),
    Gain("faitheval-counterfactual", 150, "direct", "--limit 70"),
    Gain("squad-noisy", 152, "direct", "", source="compiled/shipped/answer.jsonl"),
]
