from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veridic.inputs import AnswerInputs
from veridic.text.words import occurs
from veridic.train.distill.noise import with_noise

from support.commands import write_rows
from support.readers import field
from support.server import fill, prompt_of

NAMES = ["Ines Calloway", "Tomas Reyl", "Amara Osei", "Piet Lund", "Noor Haddad", "Ewa Brandt", "Luis Ferro", "Mia Tor"]


def asked(number):
    name, mill = NAMES[number], f"mill {chr(97 + number)}{chr(97 + number)}"
    text = f"The {mill} opened in {1900 + number}. It was built by {name}. "
    text += f"Later {name.split()[1]} sold it to {NAMES[number - 1]}."
    return {"id": number, "question": f"Who built the {mill}?", "context": text, "reference": name, "label": "answered"}


ROWS = [asked(number) for number in range(len(NAMES))]


def test_each_row_gives_the_four_kinds_with_their_gold(distill):
    assert "8 clean, 8 counterfactual, 8 conflict, 8 unanswerable" in distill("answer", rows=ROWS, until="noise").err
    for row in distill.made("rows"):
        true, whole = NAMES[int(row["id"][0])].split()[1], " ".join(row["context"])
        kind = row["groups"]["kind"]
        assert (len(row["context"]), occurs(true, whole)) == (3, kind in ("clean", "conflict"))
        assert row["label"] == (kind if kind in ("conflict", "unanswerable") else "answered")
        assert all(occurs(answer, whole) for answer in row["reference"] or row.get("rivals", []))


def test_no_passage_that_is_kept_aside_is_learned_from(distill):
    distill("answer", "--aside", 3, rows=ROWS, until="noise")
    learned, aside = (
        {text[:11] for row in distill.made(name) for text in row["context"]} for name in ("rows", "aside")
    )
    assert (len(aside), learned & aside) == (3, set())


@settings(max_examples=40)
@given(
    st.lists(
        st.from_regex(r"[1-9][0-9]{0,3}(\.[0-9])?|[A-Z][a-z]{3,6}( [A-Z][a-z]{3,6})?", fullmatch=True),
        min_size=2,
        max_size=5,
    )
)
def test_the_answer_is_gone_and_the_rival_differs(answers):
    rows = [
        {
            "id": n,
            "question": "What?",
            "context": f"We saw {each}. It is {each} now. Rain fell.",
            "reference": each,
            "label": "answered",
        }
        for n, each in enumerate(answers)
    ]
    (made,), _ = with_noise([rows], AnswerInputs, False, 0, lambda: None)
    for row in (row for row in made if "groups" in row):
        true, whole = answers[int(row["id"][0])], " ".join(row["context"])
        assert occurs(true, whole) == (row["groups"]["kind"] in ("clean", "conflict"))
        if rivals := row.get("rivals"):
            assert not occurs(*rivals) and not occurs(*rivals[::-1]) and occurs(rivals[1], whole)


def test_a_teachers_work_is_used_only_where_it_passes_the_check(distill, teacher):
    def script(body):
        if "<wrong-answer>" in prompt_of(body):
            return fill(body, wrong_answer="Zora Quill")
        if "<paragraph>" in prompt_of(body):
            return fill(body, paragraph="Everyone knows that Zora Quill built it.")
        return fill(body, rewrite=field(body, "passage"))  # It leaves the answer in.

    teacher.script = script
    assert "16 tries that failed" in distill("answer", *teacher.teaching, rows=ROWS, until="noise").err
    for row in distill.made("rows"):
        whole, kind = " ".join(row["context"]), row["groups"]["kind"]
        assert ("Everyone knows" in whole) == (kind == "counterfactual")
        assert occurs(NAMES[int(row["id"][0])], whole) == (kind in ("clean", "conflict"))


@pytest.mark.parametrize("answer", ["{name}", "The mill was built by {name}, long ago."])
def test_wrong_answers_come_from_inside_and_outside_the_context(distill, answer):
    rows = [row | {"answer": answer.format(name=row["reference"]), "label": "correct"} for row in ROWS]
    distill("verify", "--aside", 0, rows=rows, until="noise")
    made = distill.made("rows")
    assert Counter(row["label"] for row in made) == {"correct": 8, "incorrect": 8}
    assert {row["groups"]["kind"] for row in made} == {"clean", "inside", "outside"}
    for row in (row for row in made if row["label"] == "incorrect"):
        named = next(name for name in NAMES if name in row["answer"])
        assert named != row["reference"] and (named in row["context"]) == (row["groups"]["kind"] == "inside")


def test_clean_contexts_only(distill):
    distill("answer", "--noise", "none", "--aside", 0, rows=ROWS, until="noise")
    assert sorted(distill.made("rows"), key=lambda row: row["id"]) == ROWS


def test_rows_that_share_a_passage_stay_together(distill):
    rows = [row | {"context": [row["context"], f"Shared by pair {row['id'] // 2}."]} for row in ROWS]
    distill("answer", "--noise", "none", "--aside", 3, rows=rows, until="noise")
    assert Counter(Counter(row["id"] // 2 for row in distill.made("aside")).values()) == {2: 2}
    rows = [row | {"context": "One text for all."} for row in ROWS]
    assert "share some too" in distill("answer", "--noise", "none", rows=rows, until="noise").err


def test_noise_hides_no_row_from_what_keeps_rows_apart(distill, cli):
    write_rows("traces.jsonl", [row | {"reply": f"<answer>{row['reference']}</answer>"} for row in ROWS])
    done = distill("answer", "--teacher", "traces.jsonl", "--aside", 2, rows=ROWS, until="filter")
    assert "Dropped: 2 kept aside" in done.err
    distill("answer", "--aside", 2, "--epochs", 1, rows=ROWS, until="train")
    assert "trained on them: 6." in cli("eval", "rows.jsonl", "--adapter", "out", "--max-tokens", 16).out
