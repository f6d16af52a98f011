"""Writes the docs' reference tables from the code: `python -m benchmarks.reference`."""

from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks.markers import table, with_parts
from veridic.eval.benchmarks.base import Benchmark
from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.papers import PAPERS, Paper
from veridic.jobs import JOBS, Job

PAGES = [Path(__file__).parents[1] / "docs" / f"{name}.md" for name in ("benchmarks", "evaluation", "files", "methods")]


def tables() -> dict[str, str]:
    return {
        "benchmarks": table("Name | Job | Rows | Headline metric | Source", map(_benchmark, BENCHMARKS.values())),
        "papers": table("NAME | Benchmarks | Settings", (_paper(*pair) for pair in PAPERS.items())),
        "labels": _labels(),
        **{f"methods:{name}": _methods(job) for name, job in JOBS.items()},
    }


def _names(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _benchmark(benchmark: Benchmark) -> tuple[str, ...]:
    links = [f"[{host}]({each})" for each in benchmark.source.split() if (host := urlsplit(each).hostname)]
    metric = f"`{benchmark.metric}`" + f", averaged over `{benchmark.mean_over}`" * bool(benchmark.mean_over)
    return f"`{benchmark.name}`", benchmark.job, benchmark.summary, metric, ", ".join(links) or "shipped"


def _paper(name: str, paper: Paper) -> tuple[str, ...]:
    benchmarks = (f"`{each}`" + f" ({rows} rows)" * bool(rows) for each, rows in paper.benchmarks.items())
    settings = [
        *(f"`--{option} {value}`" for option, value in paper.options.items()),
        *[f"`--repeats {paper.repeats}`"] * (paper.repeats > 1),
        *["`--trajectory`"] * paper.trajectory,
        *["equal rows from each group"] * paper.even_groups,
        *[f"ranked by `{paper.metric}`"] * bool(paper.metric),
    ]
    return f"`{name}`", ", ".join(benchmarks), ", ".join(settings)


def _labels() -> str:
    lines = (
        (job.name, f"`{label}`", _names(spelling for spelling, meant in job.spellings.items() if meant == label))
        for job in JOBS.values()
        for label in dict.fromkeys(job.spellings.values())
    )
    return table("Job | Label | Also written", lines)


def _methods(job: Job) -> str:
    lines = (
        (
            f"`{name}`",
            method.summary,
            f"1 or 2; about {method.calls} on a chat model" if method.reader else method.calls,
        )
        for name, method in job.methods.items()
    )
    return table("Method | What it does | Most calls a row", lines)


if __name__ == "__main__":
    parts = tables()
    for page in PAGES:
        if (new := with_parts(old := page.read_text(encoding="utf-8"), parts)) != old:
            page.write_text(new, encoding="utf-8")
