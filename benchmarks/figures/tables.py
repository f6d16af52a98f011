"""The page's tables. Each stands between `<!-- NAME -->` and `<!-- end -->`."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from benchmarks.figures.gains import GAINS
from benchmarks.figures.runs import BESIDE_RAGAS, DIRECT, EVERY_BENCHMARK, SIDE_BY_SIDE, STUDENTS, Run
from benchmarks.markers import table, with_parts
from veridic.eval.layout import figures, label
from veridic.eval.plots import quality_against_cost
from veridic.eval.summary import Scores, Summary

PAGE = Path(__file__).parents[2] / "docs" / "figures.md"
README = PAGE.parents[1] / "README.md"
_PEER = "peer: "
_HEADLINES = "ragtruth llm-aggrefact qags musique-hard wice faithbench squad-noisy nq vast semeval"
_COSTS = {"calls_per_row": ".0f", "input_tokens_per_row": ",.0f", "output_tokens_per_row": ",.0f"}


def filled(page: str) -> str:
    tables = {"every benchmark": _scores(EVERY_BENCHMARK.values(), "grounded"), "direct": _scores(DIRECT, "direct")}
    tables |= {"ragtruth": _ragtruth(), "detectors": _detectors()}
    for job, runs in SIDE_BY_SIDE.items():
        tables[job] = f"{_side_by_side(runs)}\n![Quality against cost, numbered as in the table](figures/{job}.svg)\n"
    tables |= {"ragas": _side_by_side(BESIDE_RAGAS), "compiled": _compiled(), "headline": _headline()}
    return with_parts(page, tables | {"student": _student()})


def draw() -> None:
    """A picture for each job, beside the page."""
    for job, runs in SIDE_BY_SIDE.items():
        if summaries := list(_measured(runs).values()):
            headline, (_, best) = summaries[0].headline, _ranked_baselines(summaries[0])[0]
            picture = quality_against_cost(summaries, headline, best.metrics[headline].value)
            (PAGE.parent / "figures" / f"{job}.svg").write_bytes(picture)


def _score(scores: Scores, metric: str) -> str:
    value, low, high = (each.removeprefix("0") for each in figures(scores.metrics[metric]))
    return f"{value} ({low}–{high})"


def _value(summary: Summary, metric: str, form: str) -> str:
    return format(summary.metrics[metric].value, form) if metric in summary.metrics else ""


def _measured(runs: Iterable[Run]) -> dict[Run, Summary]:
    return {run: summary for run in runs if (summary := run.stored())}


def _machines(named: Iterable[tuple[str, Summary]]) -> str:
    """A line that says what ran on which processor, and in which number type."""
    names = defaultdict[str, list[str]](list)
    for name, summary in named:
        dtype = summary.run["model"].get("dtype")
        names[summary.run["hardware"].replace("(R)", "") + (f", {dtype}" if dtype else "")].append(name)
    machines = (
        f"{machine} ({', '.join(dict.fromkeys(each))})" if len(names) > 1 else machine
        for machine, each in names.items()
    )
    return f"Hardware: {'; '.join(machines)}.\n"


def _ranked_baselines(summary: Summary, peers: bool = False) -> list[tuple[str, Scores]]:
    chosen = [pair for pair in summary.baselines.items() if pair[0].startswith(_PEER) == peers]
    return sorted(chosen, key=lambda pair: -pair[1].metrics[summary.headline].value)


def _scores(runs: Iterable[Run], method: str) -> str:
    lines, measured = [], _measured(runs)
    for run, summary in measured.items():
        metric, (name, best) = summary.headline, _ranked_baselines(summary)[0]
        scores = f"**{_score(summary, metric)}**", f"{_score(best, metric)}, {name}"
        error = _value(summary, "calibration_error", ".2f").removeprefix("0")
        lines.append((summary.job, f"`{run.benchmark}`, {label(metric)}", summary.n, *scores, error))
    shown = table(f"Job | Benchmark and metric | n | `{method}` | Best trivial baseline | Calibration error", lines)
    return f"{shown}\n{_machines((f'`{run.benchmark}`', summary) for run, summary in measured.items())}"


def _headline() -> str:
    """Weak sets beside strong ones. A peer stands only where it ran on the same rows."""
    own, ragas = BESIDE_RAGAS
    lines = []
    for run, summary in _measured([*(EVERY_BENCHMARK[name] for name in _HEADLINES.split()), own]).items():
        metric, peers = summary.headline, _ranked_baselines(summary, peers=True)
        peers = [(f"{name.removeprefix(_PEER)}, the best of {len(peers)}", scores) for name, scores in peers[:1]]
        if run is own and (theirs := ragas.stored()):
            peers = [("RAGAS, with a 1.7B judge", theirs)]
        trivial = _score(_ranked_baselines(summary)[0][1], metric).split()[0]
        peer = "".join(f"{_score(scores, metric)}, {name}" for name, scores in peers)
        name = f"`{run.benchmark}`, {label(metric)}"
        lines.append((f"`{summary.job}`", name, summary.n, f"**{_score(summary, metric)}**", trivial, peer))
    lines.sort(key=lambda line: line[0] != "`verify`")
    return table("Job | Benchmark and metric | n | `grounded` | Best trivial baseline | A peer on the same rows", lines)


def _ragtruth() -> str:
    if not (summary := EVERY_BENCHMARK["ragtruth"].stored()):
        return ""
    parts = {f"`{task}`": Scores(metrics=each, groups={}) for task, each in summary.groups["task"].items()}
    lines = (
        (name, each.metrics["accuracy"].n, *(_score(each, metric) for metric in ("fault_f1", "span_f1", "recall")))
        for name, each in {"**All**": summary, **parts}.items()
    )
    return table("Task | n | Reply F1 | Span F1 | Faithful replies passed", lines)


def _detectors() -> str:
    if not (summary := EVERY_BENCHMARK["faithbench"].stored()):
        return ""
    named = [(name.removeprefix(_PEER), scores) for name, scores in _ranked_baselines(summary, peers=True)]
    ranked = sorted([("**`grounded`**", summary), *named], key=lambda pair: -pair[1].metrics[summary.headline].value)
    lines = ((name, each.metrics[summary.headline].n, _score(each, summary.headline)) for name, each in ranked)
    return table("Detector | n | Balanced accuracy", lines)


def _compiled() -> str:
    lines, measured = [], {run: gained for run in GAINS if (gained := run.stored())}
    for run, gained in measured.items():
        sides = (_score(side, side.headline) for side in (gained.before, gained.after))
        gain = "{} ({} to {})".format(*(each.replace("0.", ".") for each in figures(gained.gain, "+")))
        found = f"`{gained.optimizer}`" + f", {gained.demos} demos" * bool(gained.demos)
        lines.append((f"`{run.command}`", found, f"{label(gained.after.headline)}, {gained.after.n}", *sides, gain))
    shown = table("Command | Optimizer | Metric and n | Before | After | Paired gain", lines)
    return f"{shown}\n{_machines((f'`{run.benchmark}`', gained.after) for run, gained in measured.items())}"


def _student() -> str:
    if not (measured := {run: summary for run in STUDENTS if (summary := run.stored())}):
        return ""
    commands, lines = [], []
    for run, summary in measured.items():
        commands += [f"python -m {run.printing_rows} > {run.name}.jsonl", run.distilling(Path())]
        commands.append(f"{run.command} --adapter {run.name}")
        kinds = summary.groups["kind"]
        by_kind = [_score(Scores(metrics=each, groups={}), "accuracy") for each in kinds.values()]
        lines.append((f"`{run.name}`", summary.n, _score(summary, summary.headline), *by_kind))
    shown = table(" | ".join(["Student", "n", "Mean accuracy", *kinds]), lines)
    machines = _machines((f"`{run.name}`", summary) for run, summary in measured.items())
    return "\n".join(["```sh", *commands, "```", "", shown, machines])


def _side_by_side(runs: list[Run]) -> str:
    if not (measured := _measured(runs)):
        return ""
    (run, first), *_ = measured.items()
    if len({summary.rows_hash for summary in measured.values()}) > 1:
        raise ValueError(f"The summaries of {run.benchmark} are not of the same rows.")
    lines = [
        (
            f"{number}. {run.title}",
            _score(summary, first.headline),
            sum(summary.errors.values()),
            *(_value(summary, *cost) for cost in _COSTS.items()),
            _value(summary, "seconds_per_row", ".1f"),
        )
        for number, (run, summary) in enumerate(measured.items(), 1)
    ]
    lines += [(name, _score(scores, first.headline), *[""] * 5) for name, scores in _ranked_baselines(first)]
    heading = f"`{run.benchmark}`, n = {first.n} | {label(first.headline)} | Unscored"
    shown = table(f"{heading} | Calls a row | Tokens in | Tokens out | Seconds a row", lines)
    machines = _machines((str(number), summary) for number, summary in enumerate(measured.values(), 1))
    return f"{shown}\n{machines}"
