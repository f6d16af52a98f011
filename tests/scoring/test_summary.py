import json

import pytest

from veridic.errors import UsageError
from veridic.eval import measures
from veridic.eval.summary import Summary, metric_names, summarise


def values(scores):
    return {name: (pytest.approx(estimate.value), estimate.n) for name, estimate in scores.items()}


def test_answer_metrics_worked_on_paper(stored):
    gold = {"reference": ["Marie Curie", "Curie"]}
    results = [
        stored("answered", "answered", answer="Marie Curie", **gold),
        stored("answered", "answered", answer="It was Curie", reference="Curie"),
        stored("answered", "answered", answer="Pasteur", **gold),
        stored("answered", "unanswerable", **gold),
        stored("answered", None, **gold),
        stored("unanswerable", "unanswerable", reference="Curie"),
        stored("unanswerable", None),
        stored("conflict", "answered", answer="Curie"),
    ]
    summary = summarise(results, job="answer", metric="accuracy")
    expected = {
        "accuracy": (3 / 8, 8),
        "hallucination_rate": (5 / 8, 8),
        "balanced_accuracy": ((2 / 5 + 1 / 2 + 0) / 3, 8),
        "exact_match": (1 / 5, 5),
        "token_f1": (1.5 / 5, 5),
        "abstention_recall": (1 / 2, 2),
        "false_abstention_rate": (1 / 5, 5),
        "conflict_recall": (0, 1),
        "false_conflict_rate": (0, 5),
        "error_rate": (2 / 8, 8),
    }
    assert values({name: summary.metrics[name] for name in expected}) == expected
    assert summary.confusion["answered"] == {"answered": 3, "unanswerable": 1, "conflict": 0, "error": 1}
    assert (summary.wrong_answers, summary.errors) == (1, {"timeout": 2})
    assert set(summary.metrics) <= set(metric_names("answer"))


def test_with_choices_holding_the_gold_words_is_not_enough(stored):
    row = {"choices": ["water", "salt water"], "reference": "water"}
    results = [stored("answered", "answered", answer=answer, **row) for answer in row["choices"]]
    assert summarise(results, job="answer", metric="accuracy").metrics["accuracy"].value == 0.5


def test_a_number_is_a_reference_and_a_missing_one_is_noted(stored):
    results = [stored("answered", "answered", answer="7", reference=0), stored("answered", "answered", answer="7")]
    summary = summarise(results, job="answer", metric="accuracy")
    assert summary.metrics["accuracy"].value == 0.5
    assert "without a reference" in summary.notes[0]


def test_abstention_without_answerable_rows_carries_a_warning(stored):
    summary = summarise([stored("unanswerable", "unanswerable")], job="answer", metric="accuracy")
    assert "false_abstention_rate" not in summary.metrics
    assert "false abstentions go unseen" in summary.notes[0]


def test_errors_and_no_claims_count_against_recall_not_precision(claims):
    summary = summarise(claims("ci!ini"), job="verify", metric="f1")
    found = values(summary.metrics)
    assert (found["precision"], found["recall"], found["f1"]) == ((1, 1), (1 / 3, 3), (0.5, 6))
    assert summary.confusion["correct"] == {"correct": 1, "incorrect": 0, "no_claims": 1, "error": 1}
    assert found["no_claims_rate"] == (1 / 6, 6)


def test_the_mean_over_a_dimension_is_the_headline(claims):
    summary = summarise(claims("cici" + "ii"), job="verify", metric="f1", mean_over="hops")
    assert summary.headline == "mean_f1" and "mean_f1" in metric_names("verify")
    assert [scores["f1"].value for scores in summary.groups["hops"].values()] == [1, 0]
    assert (summary.metrics["mean_f1"].value, summary.metrics["f1"].value) == (0.5, 0.8)
    assert summary.baselines["always correct"].metrics["mean_f1"].value == pytest.approx(2 / 3)


def test_an_undefined_headline_falls_back_and_says_so(stored):
    summary = summarise([stored("neutral", "favor")], job="stance", metric="f_avg", mean_over="target")
    assert (summary.headline, summary.mean_over, len(summary.notes)) == ("accuracy", None, 2)
    assert "f_avg" not in summary.metrics


def test_groups_may_be_partial_and_too_many_values_are_noted(stored):
    results = [stored("favor", "favor", groups={"author": number}) for number in range(60)]
    results += [stored("favor", "against", groups={"Sarc": "yes"}), stored("favor", "favor", groups="odd")]
    summary = summarise(results, job="stance", metric="macro_f1")
    assert list(summary.groups) == ["Sarc"]
    assert values(summary.groups["Sarc"]["yes"])["accuracy"] == (0, 1)
    assert "no table by author" in summary.notes[0]


def test_repeats_are_averaged_and_equal_rows_are_not_repeats(stored):
    verdicts = [["correct", "correct"], ["correct", "incorrect"]]
    results = [stored("correct", verdict, repeat=repeat) for repeat, run in enumerate(verdicts) for verdict in run]
    summary = summarise(results, job="verify", metric="accuracy")
    assert (summary.n, values(summary.metrics)["accuracy"]) == (2, (0.75, 2))


def test_cost_format_and_entropy(stored):
    usage = {"calls": 3, "cached": 1, "input_tokens": 90, "output_tokens": 10, "seconds": 2}
    results = [
        stored("conflict", "conflict", usage=usage, well_formed=True, entropy={"value": 1.5, "exact": False}),
        stored("conflict", "conflict", usage={"calls": 3, "output_tokens": 40}, well_formed=False),
        stored("conflict", None, usage={"output_tokens": 1}, error={"kind": "parse", "message": "?", "reply": "Hm"}),
        stored("conflict", None),
    ]
    summary = summarise(results, job="answer", metric="accuracy")
    expected = {
        "calls_per_row": (1.5, 4),
        "input_tokens_per_row": (22.5, 4),
        "output_tokens_per_row": (12.75, 4),
        "seconds_per_row": (0.5, 4),
        "token_efficiency": ((1 / 10 + 1 / 40) / 2, 2),
        "format_ratio": (1 / 3, 3),
        "group_entropy": (1.5, 1),
    }
    assert values({name: summary.metrics[name] for name in expected}) == expected
    assert "approximate" in summary.notes[-2] and "1 of 6 calls were cached or repeated another" in summary.notes[-1]


def test_scores_stand_in_for_confidence_under_their_own_name(claims):
    def calibration(**fields):
        metrics = summarise(claims("cc", **fields), job="verify", metric="accuracy").metrics
        return {name: round(estimate.value, 6) for name, estimate in metrics.items() if "calibration" in name}

    scores = {"correct": 0.8, "incorrect": 0.2}
    assert calibration() == {}
    assert calibration(scores=scores) == {"score_calibration_error": 0.3}
    assert calibration(scores=scores, confidence=0.6) == {"calibration_error": 0.1}


class Contrary:
    name = "contrary"

    def relate(self, pairs):
        return ["contradiction"] * len(pairs)


def test_trajectory_rates_leave_out_rows_without_statements(claims):
    steps = [{"stage": "plan"}, {"stage": "reason", "statements": ["The text is long."]}]
    results = claims("c", steps=steps) + claims("ic", start=1, steps=steps[:1])
    found = values(summarise(results, job="verify", metric="accuracy", judge=Contrary()).metrics)
    assert (found["input_trajectory_hallucination"], found["intra_trajectory_hallucination"]) == ((1, 1), (0, 1))


def test_the_judge_reads_a_bounded_sample_and_says_so(claims, monkeypatch):
    monkeypatch.setattr(measures, "JUDGED_ROWS", 2)
    results = claims("cici", steps=[{"stage": "reason", "statements": ["The text is long."]}])
    summary = summarise(results, job="verify", metric="accuracy", judge=Contrary())
    assert summary.metrics["input_trajectory_hallucination"].n == 2
    assert "a random 2 of the 4 rows" in summary.notes[1]


@pytest.mark.parametrize(
    ("letters", "job", "metric", "message"),
    [("", "verify", "f1", "no labelled rows"), ("c", "verify", "f_avg", "'f_avg'"), ("c", "judge", "f1", "'judge'")],
)
def test_bad_calls_are_refused(claims, letters, job, metric, message):
    with pytest.raises(UsageError, match=message):
        summarise(claims(letters), job=job, metric=metric)


def test_a_summary_of_errors_alone_survives_its_file(claims, tmp_path):
    summary = summarise(claims("!!!"), job="verify", metric="f1")
    summary.run["model"] = "m"
    (tmp_path / "summary.json").write_text(summary.model_dump_json())
    assert Summary.load(tmp_path / "summary.json") == summary
    assert summary.metrics["f1"].value == 0 and "precision" not in summary.metrics


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: json.dumps(stored | {"format_version": 2}), "has format 2"),
        (lambda stored: json.dumps(stored | {"n": "many"}), "damaged: n:"),
        (lambda stored: json.dumps(stored | {"headline": "luck"}), "do not fit"),
        (lambda stored: json.dumps(stored)[:-9], "not valid JSON"),
        (lambda stored: json.dumps([stored]), "no format_version"),
    ],
)
def test_a_newer_or_damaged_summary_is_refused(claims, tmp_path, damage, message):
    path = tmp_path / "summary.json"
    with pytest.raises(UsageError, match="Cannot read"):
        Summary.load(path)
    path.write_text(damage(summarise(claims("ci"), job="verify", metric="f1").model_dump()))
    with pytest.raises(UsageError, match=message):
        Summary.load(path)
