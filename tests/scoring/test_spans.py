"""The scores of faulty replies and of faulty words, against scikit-learn's."""

import pytest
from sklearn.metrics import f1_score

from veridic.eval.summary import summarise

ANSWER = "x" * 30
# The gold label and spans, and the findings. None is an error row.
ROWS = [
    ("incorrect", [[2, 8], [6, 10]], [(4, 14)]),
    ("incorrect", "[[20, 25]]", []),
    ("incorrect", [[0, 5]], None),
    ("correct", [], [(0, 3)]),
    ("correct", [], []),
]


@pytest.fixture
def results(stored):
    def make(label, spans, found, task="a"):
        row = {"answer": ANSWER, "context": "A text.", "spans": spans, "groups": {"task": task}}
        if found is None:
            return stored(label, None, row=row)
        usual = {"text": "x", "kind": "unsupported", "score": 0.9, "evidence": []}
        findings = [{"start": start, "end": end, **usual} for start, end in found]
        return stored(label, "incorrect" if found else "correct", row=row, findings=findings)

    return make


def marked(*rows):
    return [any(start <= place < end for start, end in row) for row in rows for place in range(len(ANSWER))]


def test_characters_are_counted_over_all_rows_and_by_group(results):
    rows = [*(results(*row) for row in ROWS), results("incorrect", [[0, 4]], [(0, 4)], task="b")]
    summary = summarise(rows, job="verify", metric="fault_f1")
    gold, found = marked([(2, 10)], [(20, 25)], [(0, 5)], [], []), marked([(4, 14)], [], [], [(0, 3)], [])
    by_task = {task: scores["span_f1"].value for task, scores in summary.groups["task"].items()}
    assert by_task == {"a": pytest.approx(f1_score(gold, found)), "b": 1}
    assert summary.metrics["span_f1"].value == pytest.approx(f1_score(gold + [True] * 4, found + [True] * 4))
    assert summary.metrics["fault_f1"].value == pytest.approx(f1_score([1, 1, 1, 0, 0, 1], [1, 0, 0, 1, 0, 1]))


def test_a_faulty_row_whose_words_are_not_marked_is_left_out(results):
    rows = [results("incorrect", [[0, 4]], [(0, 4)]), results("incorrect", None, [(0, 9)])]
    assert summarise(rows, job="verify", metric="fault_f1").metrics["span_f1"].value == 1


def test_a_method_without_findings_has_no_span_score(stored):
    row = {"answer": ANSWER, "context": "A text.", "spans": [[0, 4]]}
    assert (
        "span_f1" not in summarise([stored("incorrect", "incorrect", row=row)], job="verify", metric="fault_f1").metrics
    )


def test_a_wrong_citation_is_no_faulty_span(results):
    row = results("incorrect", [[0, 4]], [(0, 4), (10, 13)])
    row.findings[1].kind = "miscited"
    assert summarise([row], job="verify", metric="fault_f1").metrics["span_f1"].value == 1
