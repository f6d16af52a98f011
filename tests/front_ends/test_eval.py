"""`veridic eval`, on a scripted server."""

import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from veridic.eval.benchmarks.catalog import BENCHMARKS
from veridic.eval.papers import PAPERS
from veridic.jobs import JOBS
from veridic.types import Passage

from support import CONTEXT
from support.commands import read_rows, write_rows
from support.server import ScriptedServer, failure, fill, prompt_of

ROOT = Path(__file__).parents[2]
OWN = [{"answer": f"{'true' if n % 2 else 'false'} claim {n}", "context": CONTEXT, "label": n % 2} for n in range(10)]


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def oracle(body):
    return fill(body, verdict="correct" if "true claim" in prompt_of(body) else "incorrect")


@pytest.fixture
def own(cli, server):
    server.script = oracle
    return ["eval", write_rows("mine.jsonl", OWN), "-o", "run", "--no-cache", *server.flags]


def test_the_three_spellings_of_the_command_list_everything(cli):
    listed = cli("eval", "--list").out
    assert set(listed.replace(",", " ").split()) >= {
        *BENCHMARKS,
        *PAPERS,
        *(m for j in JOBS.values() for m in j.methods),
    }
    for module, folder in (("eval", ROOT), ("veridic.eval", Path())):
        assert subprocess.check_output([sys.executable, "-m", module, "--list"], cwd=folder, text=True) == listed


def test_with_no_arguments_it_runs_each_jobs_sample(cli, server):
    done = cli("eval", *server.flags)
    (run,) = Path("runs").iterdir()
    assert (done.status, (run / "report.html").exists()) == (0, True)
    for job in JOBS:
        assert summary(run / f"sample-{job}/direct")["metrics"]["accuracy"]["n"] == len(
            BENCHMARKS[f"sample-{job}"].rows()
        )
    assert "model-written" in done.out


def test_systems_run_the_same_rows_and_are_compared(cli, server):
    done = cli(
        "eval", "sample", "--method", "cot-voting", "--method", "self-resolve", "--limit", 6, "-o", "run", *server.flags
    )
    first, second = (read_rows(f"run/sample-verify/{name}/results.jsonl") for name in ("cot-voting", "self-resolve"))
    assert [row["input"] for row in first] == [row["input"] for row in second]
    assert Counter(row["input"]["label"] for row in first) == {"correct": 3, "incorrect": 3}
    metrics = summary("run/sample-verify/self-resolve")["metrics"]
    assert (metrics["accuracy"]["value"], metrics["accuracy"]["low"] < 0.5 < metrics["accuracy"]["high"]) == (0.5, True)
    (pair,) = json.loads(Path("run/comparisons.json").read_text())["comparisons"]
    assert (pair["n"], pair["difference"]["value"]) == (6, 0)
    assert "stronger baseline" in done.out
    assert "127.0.0.1" not in "".join(path.read_text() for path in Path("run").rglob("*.*"))


def test_a_users_file_is_scored_whole_with_its_own_spellings(cli, own):
    write_rows("mine.jsonl", [*OWN, {"answer": "x", "context": "y", "label": ""}])
    done = cli(*own)
    assert "1 of the 11 rows" in done.err
    assert [row["input"]["answer"] for row in read_rows("run/mine/direct/results.jsonl")] == [
        row["answer"] for row in OWN
    ]
    accuracy = summary("run/mine/direct")["metrics"]["accuracy"]
    assert (done.status, accuracy["value"], accuracy["n"]) == (0, 1, 10)


def test_a_reference_alone_labels_an_answer_row(cli, server):
    server.say("<answer>Ines Calloway</answer>")
    rows = [
        {"question": "Who?", "context": CONTEXT, "answer": "mine", "reference": gold} for gold in ("Calloway", ["Reyl"])
    ]
    cli("eval", write_rows("qa.jsonl", rows), "-o", "run", *server.flags)
    assert summary("run/qa/direct")["metrics"]["accuracy"]["value"] == 0.5


def test_a_stopped_run_resumes_and_a_finished_one_makes_no_calls(cli, server, own):
    server.script = lambda body: oracle(body) if len(server.requests) < 5 else failure(401, "Key expired")
    assert cli(*own, "--concurrency", 1).status == 2
    server.script = oracle
    assert [(cli(*own).status, len(server.requests)) for _ in range(2)] == [(0, 11), (0, 11)]


def test_a_larger_limit_goes_on_from_a_smaller_one(cli, server):
    command = ["eval", "sample-stance", "-o", "run", "--no-cache", *server.flags, "--limit"]
    for limit, requests in ((3, 3), (9, 9), (6, 9)):
        cli(*command, limit)
        assert (summary("run/sample-stance/direct")["n"], len(server.requests)) == (limit, requests)


def test_gates_and_error_rows_set_the_exit_status(cli, server, own):
    server.script = lambda body: "Hm." if "claim 0" in prompt_of(body) else oracle(body)
    assert cli(*own, "--min", "accuracy=0.95").status == 3
    lenient = [*own, "--max-errors", "0.1", "--min"]
    assert cli(*lenient, "accuracy=0.9").status == 0
    failed = cli(*lenient, "accuracy=0.95")
    assert (failed.status, "accuracy is 0.9, below 0.95" in failed.err) == (1, True)
    unmeasured = cli(*lenient, "calibration_error=0")
    assert (unmeasured.status, "was not measured" in unmeasured.err) == (1, True)
    assert summary("run/mine/direct")["errors"] == {"unreadable": 1}


def test_each_server_gets_only_its_own_key(cli, server, own, monkeypatch):
    monkeypatch.setenv("VERIDIC_API_KEY", "first")
    monkeypatch.setenv("OTHER_KEY", "second")
    with ScriptedServer() as other:
        systems = ["a=method=cot", f"b=base-url={other.url}", f"c=base-url={other.url},key-variable=OTHER_KEY"]
        assert cli(*own, *(word for spec in systems for word in ("--system", spec))).status == 0
    assert (set(server.keys), Counter(other.keys)) == ({"Bearer first"}, {None: 10, "Bearer second": 10})
    assert [summary(f"run/mine/{name}")["metrics"]["accuracy"]["value"] for name in "abc"] == [1, 0.5, 0.5]


def test_stored_runs_are_set_side_by_side_without_a_call(cli, server, own):
    cli(*own)
    server.script = fill
    cli(*own, "-o", "other", "--limit", 4)
    asked = len(server.requests)
    done = cli("eval", "--compare", "run", "other", "-o", "both")
    (pair,) = json.loads(Path("both/comparisons.json").read_text())["comparisons"]
    assert (pair["first"], pair["second"], pair["n"], pair["difference"]["value"]) == (
        "run/direct",
        "other/direct",
        4,
        0.5,
    )
    assert (done.status, len(server.requests)) == (0, asked)
    assert "other/direct" in Path("both/report.html").read_text()


def test_the_report_keeps_earlier_systems_of_the_run(cli, own):
    cli(*own, "--method", "decomposition")
    cli(*own, "--method", "cot")
    assert "cot − decomposition" in Path("run/report.html").read_text()


def test_repeats_are_fresh_samples_of_one_row(cli, server):
    cli("eval", "sample-answer", "--method", "sqv", "--limit", 3, "--repeats", 2, "-o", "run", *server.flags)
    assert (len(server.requests), len(set(server.prompts)), summary("run/sample-answer/sqv")["n"]) == (6, 3, 3)


def test_rows_that_the_knowledge_covers_are_scored_apart_for_every_system(cli, server):
    rows = [{"text": "Yes.", "target": target, "label": "FAVOR"} for target in ("Night trams", "tax", "tolls")]
    Path("notes").mkdir()
    Path("notes/night_trams.md").write_text("Trams run until two.")
    command = ["eval", write_rows("s.jsonl", rows), "--method", "mpv", "--method", "direct", *server.flags]
    assert cli(*command, "--knowledge", "notes", "-o", "run").status == 0
    for name in ("mpv", "direct"):
        groups = summary(f"run/s/{name}")["groups"]["knowledge"]
        assert {value: scores["accuracy"]["n"] for value, scores in groups.items()} == {"covered": 1, "not covered": 2}
    cli(*command, "-o", "bare")
    assert sorted(path.name for path in Path("bare/s").iterdir()) == ["direct", "mpv-no-documents"]


def test_retrieval_is_measured_as_recall(cli, monkeypatch):
    pool = [Passage(text=f"Notes about {topic}.", source=topic) for topic in ("volcanoes", "violins", "vinegar")]
    questions = [("1", "What are volcanoes?", {"volcanoes"}), ("2", "What are violins?", {"violins", "absent"})]
    monkeypatch.setattr("veridic.eval.benchmarks.musique_retrieval.load", lambda data: (pool, questions))
    done = cli("eval", "musique-retrieval", "-o", "run", "--min", "recall_at_3=0.8")
    metrics = summary("run/musique-retrieval/bm25")["metrics"]
    assert (done.status, metrics["recall_at_3"]["value"], metrics["accuracy"]["value"]) == (1, 0.75, 0.5)
    assert "recall at 3" in Path("run/report.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["musiqe"], ["neither a benchmark nor a file", "--list"]),
        (["sample-verify", "--method", "sqv"], ["Unknown method 'sqv'", "self-resolve"]),
        (["sample", "--method", "nope"], ["Unknown method 'nope'"]),
        (["musique", "--data", "."], ["musique/dev.json", "Get it from https://"]),
        (["semeval", "--split", "dev"], ["no split 'dev'"]),
        (["--min", "acuracy=1"], ["acuracy", "accuracy"]),
        (["--min", "accuracy=nan"], ["give a number"]),
        (["--system", "../up=method=cot"], ["needs a name"]),
        (["--system", "a=cot"], ["OPTION=VALUE"]),
        (["--system", "a=modle=x"], ["Unknown option 'modle'"]),
        (["--system", "a=method=cot", "--system", "a=method=direct"], ["Two systems"]),
        (["--system", "direct=method=cot", "--method", "direct"], ["Two systems"]),
        (["--paper", "nope"], ["faiththinker"]),
        (["--compare", "."], ["no finished run"]),
        (["bad.jsonl"], ["line 2", "'maybe'"]),
    ],
)
def test_bad_usage_is_refused_before_any_call(cli, server, arguments, words):
    write_rows("bad.jsonl", [OWN[0], {**OWN[1], "label": "maybe"}])
    assert cli("eval", *arguments, *server.flags).refused(*words)
    assert (server.requests, Path("runs").exists()) == ([], False)


def test_a_dry_run_counts_calls_and_needs_no_model(cli):
    done = cli("eval", "sample-verify", "--method", "self-resolve", "--limit", 4, "--model", "./absent", "--dry-run")
    assert (done.status, "60 calls" in done.out, list(Path().iterdir())) == (0, True, [])


def test_a_paper_has_every_method_of_its_job():
    for paper in PAPERS.values():
        (job,) = {BENCHMARKS[name].job for name in paper.benchmarks}
        assert set(paper.methods) == set(JOBS[job].methods) - {"grounded"}


@pytest.mark.slow
def test_a_papers_table_runs_with_its_settings(cli, server, data):
    assert "54,000 calls" in cli("eval", "--paper", "self-resolve", "--data", data, "--dry-run").out
    cli("eval", "--paper", "self-resolve", "--data", data, "--limit", 6, "-o", "run", *server.flags)
    scored = summary("run/musique-hard/self-check")
    assert (scored["headline"], [each["accuracy"]["n"] for each in scored["groups"]["hops"].values()]) == (
        "f1",
        [2, 2, 2],
    )
    assert len(list(Path("run").glob("*/*/summary.json"))) == 12


def test_a_paper_goes_on_without_the_data_that_is_absent(cli, data):
    if (data / "faitheval/inconsistent.jsonl").exists():
        pytest.skip("no benchmark is absent")
    done = cli("eval", "--paper", "faiththinker", "--data", data, "--dry-run")
    assert (done.status, "faitheval-inconsistent is left out" in done.err, "triviaqa" in done.out) == (0, True, True)


def test_a_paper_never_takes_test_rows_for_another_split(cli, data):
    mistyped = cli("eval", "--paper", "mpvstance", "--data", data, "--dry-run", "--split", "Dev")
    assert mistyped.status == 2 and "has no split 'Dev'" in mistyped.err


def test_two_files_of_one_name_are_refused_before_either_runs(cli, server):
    for folder in "ab":
        Path(folder).mkdir()
        write_rows(f"{folder}/own.jsonl", OWN)
    done = cli("eval", "a/own.jsonl", "b/own.jsonl", *server.flags)
    assert (done.status, server.requests) == (2, []) and "would share the folder own" in done.err


def test_a_method_that_does_not_sample_may_join_a_papers_table(cli, data):
    command = ["eval", "--paper", "faiththinker", "--method", "grounded", "--data", data, "--dry-run"]
    assert cli(*command).status == 0 and "no use for --temperature" in cli(*command, "--temperature", 1).err
