"""From each kind of teacher to the examples that a student gets."""

import json
import math
from collections import Counter
from pathlib import Path

import pytest

from support.commands import write_rows
from support.labelled import CUES, WORDS, label_of, labelled, oracle, saying
from support.readers import checking_names, reading_names
from support.server import completion, failure, prompt_of

PLAIN = ["--noise", "none", "--aside", 0]


def replies(distill):
    return [line["messages"][-1]["content"] for line in distill.made("chat")]


@pytest.mark.parametrize(
    ("job", "more"), [("stance", {}), ("verify", {}), ("answer", {"choices": ["Ines", "<answer>"]})]
)
def test_the_prompt_is_the_one_that_inference_sends(distill, cli, teacher, job, more):
    assert distill(job, *PLAIN, rows=[row | more for row in labelled(job, 18)], until="filter").status == 0
    cli(job, "rows.jsonl", "--method", "direct", *teacher.flags)
    taught = [line["messages"][:-1] for line in distill.made("chat")]
    assert sorted(taught, key=str) == sorted((body["messages"] for body in teacher.requests), key=str)
    assert "column" not in Path("out/work/chat.jsonl").read_text()


def test_what_is_dropped_is_counted_with_its_cause(distill, teacher):
    def script(body):
        if "Note 0 " in prompt_of(body):
            return failure(400, "boom")
        return "favor" if "Note 1 " in prompt_of(body) else oracle(body)

    teacher.script, rows = script, labelled("stance", 18)
    rows[3]["text"] += " Long." * 200
    done = distill("stance", *teacher.teaching, *PLAIN, "--max-length", 200, rows=rows, until="filter")
    assert "kept: 4 against, 4 favor, 4 neutral" in done.err
    assert all(part in done.err for part in ("1 without a verdict", "1 wrong", "1 longer than", "3 beyond an even"))
    assert len(distill.made("examples")) == 12


def test_an_input_with_two_labels_is_left_out_and_counted(distill):
    rows = labelled("stance", 18)
    twin = rows[0] | {"id": "twin", "label": "neutral" if rows[0]["label"] != "neutral" else "favor"}
    done = distill("stance", *PLAIN, rows=[*rows, twin], until="noise")
    assert "1 of the 18 inputs of rows.jsonl have labels that differ" in done.err
    assert rows[0]["text"] not in [row["text"] for row in distill.made("rows")]


def test_the_student_never_sees_the_hint(distill, teacher):
    def script(body):
        hinted = prompt_of(body).partition("the right result is ")[2].partition(".")[0]
        reasoning = "So.\nHint taken." if "Note 0 " in prompt_of(body) else "It reads so."
        return f"<reasoning>{reasoning}</reasoning><stance>{hinted or 'neutral'}</stance>"

    teacher.script = script
    done = distill("stance", *teacher.teaching, *PLAIN, "--method", "cot", "--hint", "--no-balance", until="filter")
    assert "Dropped: 1 mentioning the hint." in done.err
    assert len(replies(distill)) == 17 and "hint" not in Path("out/work/chat.jsonl").read_text().lower()


def test_unlabelled_rows_take_the_teachers_confident_verdicts(distill, teacher):
    def script(body):
        label, chance = label_of(body), 0.6 if "Note 1" in prompt_of(body) else 0.95
        other = "favor" if label != "favor" else "against"
        tops = [{"token": label, "logprob": math.log(chance)}, {"token": other, "logprob": math.log(1 - chance)}]
        return completion(label, logprobs=[{**tops[0], "top_logprobs": tops}])

    teacher.script, rows = script, [row | {"label": ""} for row in labelled("stance", 18)]
    done = distill("stance", *teacher.teaching, "--aside", 0, "--no-balance", rows=rows, until="filter")
    assert "9 unlabelled and below --min-confidence" in done.err
    assert all(
        reply == WORDS[label_of({"messages": [{"content": str(line)}]})]
        for reply, line in zip(replies(distill), distill.made("chat"), strict=True)
    )
    done = distill("stance", *teacher.teaching, "--epochs", 1, "--aside", 6, rows=rows)
    assert "Scored against the teacher's confident verdicts" in done.err and "teacher" not in done.out


@pytest.mark.parametrize(("method", "calls"), [("cot", 1), ("self-resolve", 3)])
def test_a_voting_teacher_passes_on_no_outvoted_path(distill, teacher, method, calls):
    def script(body):
        label = label_of(body)
        if body["temperature"] < 0.45:
            return oracle(body)
        return saying(body, "incorrect" if label == "correct" else "correct").replace(
            "<reasoning>", "<reasoning>Stray "
        )

    teacher.script = script
    distill("verify", *teacher.teaching, *PLAIN, "--teacher-method", "self-resolve", "--method", method, until="filter")
    assert len(replies(distill)) == 18 * calls and "Stray" not in "".join(replies(distill))


@pytest.mark.parametrize("method", ["sqv", "sqv-no-antithesis", "sqv-no-thesis", "sqv-no-synthesis"])
def test_the_steps_of_grounded_become_a_well_formed_sqv_reply(distill, cli, teacher, method):
    contexts = {
        "answered": ["Ines built mill {}."],
        "conflict": ["Ines built mill {}.", "It is by Tomas."],
        "unanswerable": ["It rained {} times."],
    }
    rows = [
        {"question": "Who built it?", "context": [text.format(number) for text in texts], "label": label}
        for number in range(3)
        for label, texts in contexts.items()
    ]
    teacher.script = reading_names
    done = distill(
        "answer",
        *teacher.teaching,
        *PLAIN,
        "--teacher-method",
        "grounded",
        "--method",
        method,
        rows=rows,
        until="filter",
    )
    assert "Dropped: none" in done.err
    taught = {line["messages"][0]["content"]: line["messages"][1]["content"] for line in distill.made("chat")}
    teacher.script = lambda body: taught[prompt_of(body)]
    results = cli("answer", "rows.jsonl", "--method", method, *teacher.flags).rows
    assert [(each["verdict"], each["well_formed"]) for each in results] == [(row["label"], True) for row in rows]
    assert "The last one gives Tomas" in "".join(taught.values()) or method == "sqv-no-antithesis"


def test_traces_made_elsewhere_as_results_or_as_replies(distill, cli, teacher):
    rows = labelled("stance", 18)
    cli("stance", write_rows("some.jsonl", rows[:9]), "--method", "cot", "-o", "results.jsonl", *teacher.flags)
    written = [row | {"reply": f"<reasoning>Mine.</reasoning><stance>{row['label']}</stance>"} for row in rows[9:]]
    write_rows("traces.jsonl", [*Path("results.jsonl").read_text().splitlines(), *written, rows[0] | {"reply": "Hm."}])
    done = distill(
        "stance", "--teacher", "traces.jsonl", "--method", "cot", "--aside", 3, "--no-balance", until="filter"
    )
    assert "3 kept aside" in done.err.partition("Dropped")[2] and "1 without a verdict" in done.err
    assert len(replies(distill)) == 15 and 0 < sum("Mine." in reply for reply in replies(distill)) < 15
    write_rows("traces.jsonl", [rows[0]])
    assert distill("stance", "--teacher", "traces.jsonl", "--stage", "traces").refused("line 1", "reply")


def test_a_compiled_teacher_keeps_its_demos_to_itself(distill, teacher):
    distill("stance", *teacher.teaching, *PLAIN, "--teacher-program", "stance-fewshot", until="filter")
    assert {len(body["messages"]) for body in teacher.requests} == {19}
    assert {len(line["messages"]) for line in distill.made("chat")} == {2}


def test_stages_run_alone_and_pay_for_no_trace_twice(distill, teacher):
    flags = [*teacher.teaching, *PLAIN, "--no-cache"]
    assert distill("stance", *flags, "--stage", "filter").refused("--stage traces")
    for stage in ("noise", "traces", "traces", "filter"):
        assert distill("stance", *flags, "--stage", stage).status == 0
    assert (len(teacher.requests), len(distill.made("chat"))) == (18, 18)


@pytest.mark.parametrize(
    ("job", "flags", "words"),
    [
        ("stance", ["--student", "openai/gpt-5"], ["cannot be trained"]),
        ("stance", ["--student", "google/flan-t5-base"], ["not a chat model"]),
        ("stance", ["--method", "mpv", "--teacher-method", "cot"], ["several calls"]),
        ("answer", ["--method", "sqv", "--teacher-method", "cot"], ["does not write the reasoning"]),
        ("answer", ["--method", "sqv", "--teacher-method", "sqv-no-thesis"], ["does not write the reasoning"]),
        ("verify", ["--method", "self-resolve", "--temperature", 0], ["no use for --temperature"]),
        ("stance", ["--noise", "code"], ["no noisy rows"]),
        ("stance", ["--stage", "bake"], ["Unknown stage"]),
        ("verify", ["--method", "self-resolve", "--grpo-steps", 1], ["one call"]),
        ("stance", ["-o", "."], ["not the folder of a distillation"]),
    ],
)
def test_refused_before_the_first_call(distill, teacher, job, flags, words):
    assert distill(job, *teacher.teaching, *flags).refused(*words)
    assert not teacher.requests and not Path("out").exists()


def test_a_student_too_large_is_refused_by_its_configuration(distill, teacher, chat):
    big = Path("big")
    big.mkdir()
    for file in Path(chat).glob("*.j*"):
        (big / file.name).write_bytes(file.read_bytes())
    config = json.loads((big / "config.json").read_text()) | {"hidden_size": 2**16, "intermediate_size": 2**22}
    (big / "config.json").write_text(json.dumps(config))
    assert distill("stance", *teacher.teaching, student="./big").refused("GB free", "smaller student")
    assert not teacher.requests


@pytest.mark.parametrize(
    ("flags", "change", "words"),
    [
        ([], {"label": None}, ["no labelled rows"]),
        ([], {"label": "maybe"}, ["maybe"]),
        ([], {"text": ""}, ["Line", "empty"]),
        (["--method", "cot"], {}, ["gold", "reasoning"]),
        (["--hint"], {}, ["hint"]),
    ],
)
def test_what_gold_cannot_teach(distill, flags, change, words):
    assert distill("stance", *flags, rows=[row | change for row in labelled("stance", 18)]).refused(*words)


def test_test_rows_teach_nothing(cli, chat):
    assert cli("distill", "stance", "semeval", "--student", chat, "-o", "out").refused("test rows")


def test_a_servers_fault_is_asked_again_and_nothing_else(distill, teacher):
    teacher.script = lambda body: failure(400, "boom") if "Note 0 " in prompt_of(body) else oracle(body)
    flags = [*teacher.teaching, *PLAIN, "--no-cache"]
    assert "1 without a verdict" in distill("stance", *flags, until="filter").err
    teacher.script = oracle
    assert "Dropped: none" in distill("stance", *flags, until="filter").err and len(teacher.requests) == 19


def test_a_calibrated_teacher_teaches_its_verdict_and_not_its_lean(distill, cli, teacher):
    def leaning(body):
        weights = {each: (1 + (each == label_of(body))) * (10 if each == "favor" else 1) for each in CUES["stance"]}
        tops = [{"token": each, "logprob": math.log(weight / 40)} for each, weight in weights.items()]
        return completion("favor", logprobs=[{**tops[0], "top_logprobs": tops}])

    teacher.script, rows = leaning, write_rows("more.jsonl", labelled("stance", 60))
    cli("compile", "stance", rows, "--method", "direct", "--optimizer", "calibrate", *teacher.flags)
    distill("stance", *teacher.teaching, *PLAIN, "--teacher-program", "program.json", until="filter")
    assert Counter(replies(distill)) == {WORDS[label]: 6 for label in CUES["stance"]}


def test_a_verdict_that_is_lost_gets_a_warning(distill, teacher):
    teacher.script = lambda body: oracle(body).replace("Unknown", "Good")
    assert "none end in neutral" in distill("stance", *teacher.teaching, *PLAIN, until="filter").err


def test_gold_divides_only_the_labelled_rows(distill):
    rows = [row | {"label": None} if number >= 15 else row for number, row in enumerate(labelled("stance", 90))]
    assert "12 to learn from, 3 kept aside" in distill("stance", rows=rows, until="filter").err


def test_options_may_be_numbers_and_a_question_blank(distill):
    rows = [{"question": f"Room {n}?", "context": f"{n}: 2", "choices": [1, 2], "reference": 2} for n in range(3, 12)]
    assert "Dropped: none" in distill("answer", *PLAIN, rows=rows, until="filter").err
    rows = [{"question": " ", "answer": f"{n}", "context": f"It is {n}.", "label": "correct"} for n in range(20, 30)]
    assert distill("verify", rows=rows, until="noise").status == 0


def test_results_of_a_file_with_other_column_names_are_traces(distill, cli, teacher):
    rows = [{"Comment": row.pop("text"), **row} for row in labelled("stance", 18)]
    cli("stance", write_rows("some.jsonl", rows), "--map", "text=Comment", "-o", "results.jsonl", *teacher.flags)
    distill("stance", "--teacher", "results.jsonl", "--aside", 0, until="filter")
    assert len(replies(distill)) == 18


def test_a_teachers_findings_become_the_readers_faulty_words(distill, small_reader, teacher):
    teacher.script = checking_names
    rows = [
        {"context": f"Ines built mill {n}.", "answer": f"Ines was there. {name} built mill {n}.", "label": label}
        for n in range(5)
        for name, label in [("Ines", "correct"), ("Tomas", "incorrect")]
    ]
    folder = small_reader("verify")
    flags = ["--teacher-method", "grounded", "--noise", "none", "--aside", 0, "--epochs", 1]
    assert distill("verify", *teacher.teaching, *flags, rows=rows, student=folder, until="train").status == 0
    marked = [
        [each["inputs"]["given_answer"][slice(*at)] for at in each["faults"]] for each in distill.made("examples")
    ]
    assert sorted(marked) == [[]] * 5 + [["Tomas"]] * 5


def test_the_readers_results_teach_a_chat_student_its_check(distill, cli, teacher):
    teacher.script = checking_names
    rows = [
        {"context": f"Ines built mill {n}.", "answer": f"{name} built mill {n}."}
        for n in range(5)
        for name in ("Ines", "Tomas")
    ]
    cli("verify", write_rows("plain.jsonl", rows), "--method", "grounded", "-o", "traces.jsonl", *teacher.flags)
    flags = ["--teacher", "traces.jsonl", "--method", "grounded", "--noise", "none", "--aside", 0]
    assert distill("verify", *flags, rows=rows, until="filter").status == 0
    assert sum("<faulty-words>Tomas</faulty-words>" in reply for reply in replies(distill)) == 5
