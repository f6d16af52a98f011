"""`--repair`: on a scripted reader, and with a scripted chat model that the reader checks."""

import json
import re
from pathlib import Path

import dspy
import pytest
from hypothesis import given
from hypothesis import strategies as st

import veridic
from veridic.errors import RowError
from veridic.models.prompts.adapter import CompactAdapter
from veridic.programs.calibration import Fit, Line
from veridic.programs.verify.grounded import GroundedVerify
from veridic.programs.verify.repair import RepairingVerify
from veridic.programs.verify.repair_phrases import swapped
from veridic.reader.readings import Phrase
from veridic.settings import SHIPPED

from support import CONTEXT, QUESTION
from support.commands import write_rows
from support.readers import WordReader, checking_names, field
from support.server import completion, failure, prompt_of

OPENED, DESIGNED = "The Orvane footbridge opened in 1931.", "It was designed by Ines Calloway."
WRONG = "It was designed by Tomas."


class YearReader(WordReader):
    """Its answer to any question is the first year that it sees."""

    def __call__(self, query):
        year = re.search(r"\d{4}", query.context)
        return super().__call__(query).model_copy(update={"phrases": [Phrase(*year.span(), 1.0)] if year else []})


def repaired(answer, context=CONTEXT, reader=None, fit=None, **more):
    program = RepairingVerify()
    program.reader, program.calibration.fit = reader or YearReader(), fit
    return program(answer=answer, context=context, **more)


def drafts(result):
    return [(step.text, step.verdict) for step in result.steps if step.stage == "draft"]


@pytest.mark.parametrize("answer", [f"{OPENED}  \n", "Thanks."])
def test_an_answer_without_a_fault_is_unchanged_and_read_once(answer):
    result = repaired(answer, f"{CONTEXT} Thanks.", reader := WordReader())
    assert (result.repaired, result.repair, len(reader.queries)) == (answer, "unchanged", 1)


@pytest.mark.parametrize(
    ("answer", "left", "how"),
    [
        (f"{OPENED} Its deck is blue. {DESIGNED}", CONTEXT, "removed"),
        (f"1. Its deck is blue.\n- {OPENED}", f"- {OPENED}", "removed"),
        ("The Orvane footbridge opened in 1931, and it is blue.", OPENED, "removed"),
        ("The Orvane footbridge opened in **1932**.", "The Orvane footbridge opened in **1931**.", "replaced"),
        ("Its deck is blue.", "", "nothing_left"),
    ],
)
def test_the_repair_is_added_to_the_given_answers_result(answer, left, how):
    result, plain = repaired(answer), GroundedVerify()
    plain.reader = WordReader()
    assert (result.repaired, result.repair) == (left, how)
    assert any("Nothing is left" in each for each in result.warnings) == (not left)
    own = ("repaired", "repair", "warnings", "steps")
    assert all(
        result[name] == value for name, value in plain(answer=answer, context=CONTEXT).items() if name not in own
    )


def test_a_replacement_that_fails_gives_way_to_removal():
    result = repaired(f"The Orvane footbridge sank in 1932. {DESIGNED}")
    assert drafts(result) == [(f"The Orvane footbridge sank in 1931. {DESIGNED}", "incorrect"), (DESIGNED, "correct")]
    assert (result.repaired, result.repair) == (DESIGNED, "removed")


def test_what_is_left_must_claim_something():
    result = repaired("Thanks. Its deck is blue.", f"{CONTEXT} Thanks.")
    assert (drafts(result), result.repaired) == ([("Thanks.", "no_claims")], "")


class Irrelevant(WordReader):
    def __call__(self, query):
        reading = super().__call__(query)
        return reading.model_copy(update={"whole": reading.whole | {"unanswerable": 9.0}})


@pytest.mark.parametrize("answer", [CONTEXT, f"{CONTEXT} Its deck is blue."])
def test_an_answer_that_is_or_becomes_off_topic_is_no_repair(answer):
    result = repaired(answer, reader=Irrelevant(), question="Is it long?")
    assert (result.repaired, result.repair) == ("", "nothing_left") and "does not answer" in result.warnings[-1]


class Doubting(WordReader):
    """A word that the context lacks is only doubtful, unless it is "blue"."""

    def __call__(self, query):
        reading = super().__call__(query)
        for claim in reading.claims:
            claim.words = [
                word._replace(fault=-1.0)
                if word.fault > 0 and "blue" not in query.text[word.start : word.end]
                else word
                for word in claim.words
            ]
        return reading


def test_a_claim_that_would_fail_once_it_is_the_weakest_goes_in_the_first_draft():
    lines = {"correct": Line(offset=0, weights={}), "incorrect": Line(offset=2, weights={"word": 1})}
    fit = Fit(scores=lines, confidence=lines)
    result = repaired(f"It was blue. It was old. {OPENED}", reader=Doubting(), fit=fit)
    assert [claim.verdict for claim in result.claims] == ["incorrect", "correct", "correct"]
    assert drafts(result) == [(OPENED, "correct")]


@pytest.mark.parametrize(
    ("answer", "left"),
    [
        (f"Its deck is blue. [1] {DESIGNED} [2]", f"{DESIGNED} [2]"),
        (f"{OPENED} [1] Its deck is blue [2].", f"{OPENED} [1]"),
        ("The Orvane footbridge opened in 1931, and it is blue [1].", "The Orvane footbridge opened in 1931 [1]."),
        (f"{OPENED} [2] Its deck is blue. [1]", f"{OPENED} [2]"),  # It is miscited, but supported.
        (f"{OPENED} [1] It is blue. [2]\n\nSources:\n[1] a.pdf\n[2] b.pdf", f"{OPENED} [1]\n\nSources:\n[1] a.pdf"),
    ],
)
def test_citation_marks_go_and_stay_with_their_sentence(answer, left):
    context = [{"text": OPENED, "source": "a.pdf"}, {"text": DESIGNED, "source": "b.pdf"}]
    assert repaired(answer, context).repaired == left


PIECES = [
    "The footbridge",
    " opened",
    " in 1932",
    " blue",
    " thanks",
    ", and it",
    ". ",
    "\n",
    "\n- ",
    "## ",
    "|",
    " **",
]


@given(st.lists(st.sampled_from([*PIECES, " [1]", "```", ":"]), min_size=1, max_size=16).map("".join).filter(str.strip))
def test_whatever_is_returned_passes(answer):
    result = repaired(answer, [OPENED, "Thanks, and it is."])
    assert (result.repair == "unchanged") == (result.verdict != "incorrect") == (result.repaired == answer)
    assert (result.repair == "nothing_left") == (not result.repaired)
    if result.repair in ("removed", "replaced"):
        assert repaired(result.repaired, [OPENED, "Thanks, and it is."]).verdict == "correct"


@pytest.mark.parametrize(
    ("sentence", "fault", "line", "phrase", "mended"),
    [
        ("Take two tablets daily.", "two", "Take one tablet daily.", "one", "Take one tablet daily."),
        ("Two tablets do.", "Two", "Take one tablet.", "one tablet", "One tablet do."),
        ("It cost $2 million.", "$2", "It cost $3.5 billion.", "$3.5 billion", "It cost $3.5 billion."),
        ("It opened in 1932.", "1932", "Begun in 1929, it opened in 1931.", "1931", "It opened in 1931."),
        ("It opened in 1932.", "1932", "Begun in 1929, it opened in 1931.", None, None),
        ("It is Tomas Reyl's work.", "Reyl", "Ines Calloway built it.", "Ines Calloway", "It is Ines Calloway's work."),
        ("It is Tomas Reyl's work.", "Reyl", "Nobody signed it.", None, None),
        ("It is open from 9 to 5.", "9 to 5", "It opens at 8.", "8", None),
        ("Rooms are $59 a night in May.", "Rooms are $59 a night", "Passage 2 lists hotels.", "2", None),
        ("It is blue.", "blue", "It is red.", "red", None),
    ],
)
def test_only_one_name_or_figure_is_swapped_for_the_contexts_own(sentence, fault, line, phrase, mended):
    swap = swapped(sentence, (start := sentence.index(fault), start + len(fault)), line, lambda _: phrase)
    assert (swap and sentence[: swap[0][0]] + swap[1] + sentence[swap[0][1] :]) == mended


@pytest.fixture
def chat(server, monkeypatch):
    """Gives a checker whose chat model answers each request to rewrite with `reply`."""
    reader = WordReader()
    reader.identity = {"model": "words"}
    fit = Fit.model_validate(json.loads((SHIPPED / "verify-grounded.json").read_text())["calibration"])
    monkeypatch.setattr("veridic.programs.unaided._own", lambda *_: (reader, fit))

    def load(reply, **options):
        tagged = f"<corrected-sentence>{reply}</corrected-sentence>" if isinstance(reply, str) else reply
        server.script = lambda body: tagged if "<sentence>" in prompt_of(body) else checking_names(body)
        return veridic.load("verify", **{"method": "grounded", "repair": True, **server.options, **options})

    return load


@pytest.mark.parametrize(
    ("reply", "left", "how", "is_demo"),
    [
        (DESIGNED, f"- {OPENED}\n- {DESIGNED}", "rewritten", True),
        (f"- {DESIGNED}", f"- {OPENED}\n- {DESIGNED}", "rewritten", True),
        ("None.", f"- {OPENED}", "removed", True),
        ("It was designed by Bruno.", f"- {OPENED}", "removed", False),
        (WRONG, f"- {OPENED}", "removed", False),
        ("It was designed by **Ines.", f"- {OPENED}", "removed", False),
    ],
)
def test_the_reader_checks_a_chat_models_rewrite_and_one_that_fails_is_no_demo(chat, server, reply, left, how, is_demo):
    runner, trace = chat(reply)._runner, []
    with dspy.context(lm=runner.lm, adapter=CompactAdapter(), trace=trace):
        result = runner.program(answer=f"- {OPENED}\n- {WRONG}", context=CONTEXT)
    assert (result.verdict, result.repaired, result.repair) == ("incorrect", left, how)
    assert (runner.program.rewrite in [stage for stage, *_ in trace]) == is_demo
    assert field(server.requests[-1], "sentence").strip() == WRONG


def test_a_rewrite_that_cannot_be_read_gives_way_to_removal_and_says_so(chat):
    result = chat(completion("<corrected-sentence>It was", finish="length"))(
        answer=f"{OPENED} {WRONG}", context=CONTEXT
    )
    assert (result.repaired, result.repair) == (OPENED, "removed") and "not rewritten" in result.warnings[-1]


def test_a_server_that_fails_to_rewrite_fails_the_row(chat, no_waits):
    with pytest.raises(RowError, match="Gave up"):
        chat(failure(500, "down"))(answer=WRONG, context=CONTEXT)


def test_only_repair_adds_the_stage_and_a_program_without_it_still_repairs(chat):
    plain, repairing = chat("", repair=False)._runner, chat(DESIGNED, program="verify-grounded")
    assert dict(repairing._runner.program.named_predictors()).keys() - dict(
        plain.program.named_predictors()
    ).keys() == {"rewrite"}
    assert plain.identity != repairing._runner.identity
    assert repairing(answer=WRONG, context=CONTEXT).repaired == DESIGNED


@pytest.mark.parametrize(
    "command",
    [
        ["answer", "-q", QUESTION, "-c", CONTEXT],
        ["stance", "-t", "Keep it.", "--target", "it"],
        ["verify", "-a", WRONG, "-c", CONTEXT, "--method", "cot"],
    ],
)
def test_other_jobs_and_methods_refuse_it(cli, command):
    assert cli(*command, "--repair").refused("no use for --repair", "grounded")


def test_a_compile_carries_the_stage_to_a_run_and_an_export(chat, cli, server):
    chat(DESIGNED)
    pairs = [(DESIGNED, "correct"), (WRONG, "incorrect")] * 12
    rows = [{"answer": a, "context": f"{CONTEXT} It has {n} lamps.", "label": b} for n, (a, b) in enumerate(pairs)]
    flags = ["--method", "grounded", "--repair", "--optimizer", "bootstrap", *server.flags]
    done = cli("compile", "verify", write_rows("rows.jsonl", rows), "-o", "program.json", *flags)
    assert done.status == 0, done.err
    stored = json.loads(Path("program.json").read_text())
    assert {demo["corrected_sentence"] for demo in stored["stages"]["rewrite"]["demos"]} == {DESIGNED}
    for repair, left in ((None, DESIGNED), (False, None)):
        options = {"program": "program.json", **server.options} | ({} if repair is None else {"repair": repair})
        assert veridic.verify(answer=WRONG, context=CONTEXT, **options).repaired == left
    assert cli("export", "program.json", "-o", "prompts", "--format", "messages").status == 0
    assert "each faulty sentence" in json.loads(Path("prompts/rewrite.json").read_text())["flow"]["runs"]


def test_repairing_is_no_other_way_of_checking_but_is_another_run(chat, cli, server):
    chat(DESIGNED)
    run = ["verify", write_rows("rows.jsonl", [{"answer": WRONG, "context": CONTEXT}]), "--method", "grounded"]
    for name, more in {"plain": [], "mended": ["--repair"], "strict": ["--threshold", 0.6]}.items():
        assert cli(*run, *server.flags, *more, "-o", f"{name}.jsonl").status == 0
    compared = (cli("compare", "plain.jsonl", f"{name}.jsonl") for name in ("mended", "strict"))
    assert ["checked differently" in done.out + done.err for done in compared] == [False, True]
    assert cli(*run, *server.flags, "--repair", "-o", "plain.jsonl").refused("repair")
