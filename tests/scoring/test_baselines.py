import pytest

from veridic.eval.summary import summarise
from veridic.metrics import baselines

CONTEXT = ["Lyon lies on the Rhone.", {"page_content": "It rained. The bridge was designed by Ada Voss in 1902."}]


def accuracies(results, job):
    summary = summarise(results, job=job, metric="accuracy")
    return {name: pytest.approx(scores.metrics["accuracy"].value) for name, scores in summary.baselines.items()}


def test_answer_baselines(stored):
    results = [
        stored("answered", None, question="Who designed the bridge?", context=CONTEXT, reference="Ada Voss"),
        stored("answered", None, question="Who drew its plans?", context=CONTEXT, reference="Ada Voss"),
        stored("answered", None, question="Which river?", context=CONTEXT, reference="Rhone"),
        stored("unanswerable", None, question="Who owns the mill?", context=CONTEXT),
    ]
    expected = {"always abstain": 0.25, "always conflict": 0, "answer in context": 0.75, "word overlap": 0.5}
    assert accuracies(results, "answer") == expected


def test_with_choices_the_baselines_pick_an_option():
    row = {"question": "Who?", "context": CONTEXT, "choices": ["Bo Lind", "Voss, Ada"]}
    assert baselines.answer_in_context(row).verdict == "unanswerable"
    assert baselines.answer_by_overlap(row) == ("answered", "Voss, Ada")
    assert baselines.answer_in_context(row | {"choices": ["Bo Lind", "Ada Voss"]}) == ("answered", "Ada Voss")


def test_verify_baselines_and_a_row_that_cannot_be_read(stored):
    results = [
        stored("correct", None, row={"answer": "Ada Voss"}, context=CONTEXT),
        stored("correct", None, row={"answer": "Voss designed the bridge."}, context=CONTEXT),
        stored("incorrect", None, row={"answer": "Voss built the mill."}, context=CONTEXT),
        stored("incorrect", None, row={"answer": "Voss"}),
    ]
    expected = {"always correct": 0.5, "always incorrect": 0.5, "answer in context": 0.5, "word overlap": 0.75}
    assert accuracies(results, "verify") == expected


def test_stance_by_overlap_looks_for_the_targets_words():
    assert baselines.stance_by_overlap({"text": "Taxes are high.", "target": "the taxes"}).verdict == "favor"
    assert baselines.stance_by_overlap({"text": "Lots of rain.", "target": "price of fuel"}).verdict == "neutral"


def test_a_peer_is_scored_on_the_rows_that_it_judged(claims):
    results = claims("!!!!", peers={"GPT": "correct"}) + claims("!!", start=4, peers={"GPT": None})
    peer = summarise(results, job="verify", metric="f1").baselines["peer: GPT"]
    assert (peer.metrics["f1"].value, peer.metrics["f1"].n) == (pytest.approx(2 / 3), 4)
    assert list(peer.groups["hops"]) == ["2"]
