"""The assertion and the metric, with a scripted chat model as `grounded`'s reader."""

import dspy
import pytest
from dspy.utils import DummyLM

import veridic
from veridic.integrations.assertions import assert_supported
from veridic.integrations.rewards import Supported

from support.readers import checking_names, reading_names
from support.server import prompt_of

CONTEXT, HALF = "Ines built the bridge.", "Ines built the bridge. Tomas built the bridge too."


@pytest.fixture
def options(server):
    server.script = checking_names
    return {**server.options, "method": "grounded"}


def test_a_failed_assertion_shows_the_claim_and_a_fault_is_not_one(options, server):
    assert assert_supported("Ines built the bridge.", CONTEXT, **options).verdict == "correct"
    with pytest.raises(AssertionError) as failed:
        assert_supported(HALF, CONTEXT, **options)
    assert str(failed.value).splitlines()[1:] == [
        "  contradicted: Tomas built the bridge too.",
        "    faulty words: Tomas",
        "    the context says: Ines built the bridge.",
    ]
    server.say("Hm.")
    with pytest.raises(veridic.RowError):
        assert_supported("Someone built the bridge.", CONTEXT, **options)


def test_the_metric_serves_evaluation_bootstrapping_and_gepa(options):
    metric, example = Supported(answer="reply", **options), dspy.Example(context=CONTEXT).with_inputs("context")
    program, half = dspy.Predict("context -> reply"), dspy.Prediction(reply=HALF)
    with dspy.context(lm=DummyLM([{"reply": HALF}])):
        assert dspy.Evaluate(devset=[example], metric=metric)(program).score == 50
    assert metric(example, half, trace=[]) is False and "Tomas" in metric(example, half, [], "self", []).feedback
    assert [metric(example, dspy.Prediction(reply=each)) for each in ("", "Thanks for asking!")] == [0, 0]
    assert metric(dspy.Example(context="Nothing."), dspy.Prediction(reply=CONTEXT, context=[CONTEXT])) == 1
    dspy.GEPA(metric=metric, max_metric_calls=1, reflection_lm=DummyLM([]))
    with pytest.raises(veridic.UsageError, match="no field 'reply'"):
        metric(example, dspy.Prediction(answer="x"))


def test_a_right_refusal_beats_a_fabrication_and_a_needless_one_names_what_it_missed(options, server):
    server.script = lambda body: (checking_names if "<given-answer>" in prompt_of(body) else reading_names)(body)
    metric, question, refusal, silent = Supported(**options), "Who built it?", "I cannot say.", "The bridge is old."

    def judged(answer, context):
        found = metric(dspy.Example(question=question, context=context), dspy.Prediction(answer=answer), [], "self")
        return found.score, found.feedback

    assert [judged(answer, silent)[0] for answer in (refusal, "Tomas built it.")] == [1, 0]
    needless = f"The refusal is needless. The context answers the question: Ines\n    the context says: {CONTEXT}"
    assert judged(refusal, CONTEXT) == (0, needless)
    assert assert_supported(refusal, silent, question, **options).reason == "unanswerable"
    with pytest.raises(AssertionError, match="needless"):
        assert_supported(refusal, CONTEXT, question, **options)
    with pytest.raises(AssertionError, match="no claim"):
        assert_supported(refusal, silent, **options)


def test_a_wrong_citation_is_in_the_feedback_and_not_in_the_score(options):
    example = dspy.Example(context=[CONTEXT, "Tomas painted the barn."])
    found = Supported(**options)(example, dspy.Prediction(answer="Ines built it [2]."), [], "self")
    assert (found.score, found.feedback.splitlines()[1:]) == (1, ["  miscited: [2]", f"    passage 1 says: {CONTEXT}"])


def test_the_reward_picks_the_supported_answer_and_stays_out_of_the_users_trace(options):
    best = dspy.BestOfN(dspy.Predict("context -> answer"), 2, Supported(**options).reward, threshold=1)
    with dspy.context(lm=DummyLM([{"answer": HALF}, {"answer": CONTEXT}]), trace=(trace := [])):
        assert (best(context=CONTEXT).answer, len(trace)) == (CONTEXT, 1)
