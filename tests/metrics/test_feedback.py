from functools import partial

import dspy
import pytest

from veridic.metrics.feedback import Accuracy, Faithfulness
from veridic.metrics.trajectory import support
from veridic.programs.outcome import Reasoned, outcome

from support import CONTEXT, QUESTION

ROLES = "answer", "context", ("unanswerable", "conflict")
GOLD = dspy.Example(question=QUESTION, context=CONTEXT, label="answered", reference=["Calloway"]).with_inputs(
    "question", "context"
)


class Judge:
    name = "scripted"

    def relate(self, pairs):
        return [
            "contradiction" if "1974" in claim else "neutral" if "tall" in claim else "entailment" for _, claim in pairs
        ]


FAITHFULNESS = Faithfulness(*ROLES, support=partial(support, judge=Judge()))


def answered(answer, reasoning="It was designed by Ines Calloway."):
    return outcome(
        verdict="answered" if answer else "unanswerable", answer=answer, steps=[Reasoned(reasoning=reasoning)]
    )


def feedback(metric, pred, **outputs):
    return metric(GOLD, pred, None, "stage", [(None, {}, dspy.Prediction(**outputs))]).feedback


def test_accuracy_is_a_plain_number_so_that_a_wrong_row_is_false():
    assert [Accuracy(*ROLES)(GOLD, pred) for pred in (answered("Ines Calloway"), answered("Reyl"), None)] == [1, 0, 0]


def test_feedback_names_the_mistake_and_the_stages_part_in_it():
    metric = Accuracy(*ROLES)
    assert "decided this. The result was the answer 'Reyl', but it should be the answer 'Calloway'" in feedback(
        metric, answered("Reyl"), answer="Reyl"
    )
    assert "does not decide" in feedback(metric, answered("Reyl"), plan="x")
    assert "needless" in feedback(metric, answered(None), answer="unanswerable")
    assert "no mistake" in feedback(metric, answered("Calloway"), answer="Calloway")


@pytest.mark.parametrize(
    ("answer", "reasoning", "score", "words"),
    [
        ("Calloway", 'It says "designed by Ines Calloway".', 1.0, "no mistake"),
        (
            "Calloway",
            "The footbridge is tall. Ines designed it.",
            0.8,
            "does not support this step: The footbridge is tall.",
        ),
        ("Calloway", "The footbridge opened in 1974. Ines designed it.", 0.6, "contradicts this step"),
        ("Calloway", 'It says "Calloway drew the plans".', 0.6, 'not in the context: "Calloway drew the plans"'),
        ("Reyl", "Ines designed it.", 0.4, "should be"),
        (None, "Ines designed it.", 0.0, "needless"),
    ],
)
def test_faithfulness_punishes_each_kind_of_fault(answer, reasoning, score, words):
    metric, pred = FAITHFULNESS, answered(answer, reasoning)
    assert metric(GOLD, pred) == pytest.approx(score)
    assert words in feedback(metric, pred, reasoning=reasoning, answer=answer)


def test_a_stage_hears_only_of_what_it_wrote():
    pred = answered("Calloway", "The footbridge opened in 1974.")
    assert "no mistake" in feedback(FAITHFULNESS, pred, answer="Calloway")


def test_a_repair_scores_by_what_it_keeps_and_only_if_its_first_draft_passes():
    from veridic.metrics.feedback import Repairing
    from veridic.programs.outcome import outcome
    from veridic.programs.verify.repair import Draft

    gold = dspy.Example(answer="It is old. It seats 421.", label="incorrect")

    def graded(repaired, *verdicts):
        drafts = [Draft(text=repaired, verdict=verdict, reason=None) for verdict in verdicts]
        return Repairing("verdict", "context").grade(
            gold, outcome(verdict="incorrect", repaired=repaired, steps=drafts)
        )

    mended, cut = graded("It is old. It seats 412.", "correct"), graded("It is old.", "correct")
    second_try = graded("It is old.", "incorrect", "correct")
    assert 1 == mended.score > cut.score > second_try.score == graded("").score
    assert "still failed" in second_try.faults[0].message and not cut.faults
