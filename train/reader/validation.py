"""A fixed sample of dev rows, each read whole, and scored while the reader trains. It shows the trend."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean

import torch
from sklearn.metrics import roc_auc_score

from veridic.eval.benchmarks.base import Row
from veridic.models.batching import batches
from veridic.reader.readings import Query, Reading
from veridic.reader.tokens import Vocabulary
from veridic.text.words import occurs
from veridic.train.mixture import dev_rows
from veridic.train.reader.claims import passages_of
from veridic.train.reader.examples import FAULTY, question_example, reply_example, stance_example
from veridic.train.reader.learner import Learner

_ROWS = {"ragtruth": 100, "qags": 60, "musique-hard": 60, "squad-noisy": 80, "nq": 40, "vast": 100}
_BATCH_TOKENS = 12_000


def _query(row: Row) -> Query:
    if "target" in row:
        return stance_example(row["text"], row["target"], row["label"], None).query
    asked = passages_of(row), row.get("question") or ""
    example = reply_example(*asked, row["answer"], None, FAULTY) if "answer" in row else question_example(*asked, "")
    assert example
    return example.query


def _is_right(row: Row, query: Query, reading: Reading) -> bool:
    verdicts = ("favor", "against", "neutral") if "target" in row else ("answered", "unanswerable", "conflict")
    if (verdict := max(verdicts, key=reading.whole.__getitem__)) != "answered" or verdict != row["label"]:
        return verdict == row["label"]
    return any(occurs(each, query.context[slice(*reading.phrases[0][:2])]) for each in row["reference"])


class Validation:
    def __init__(self, data: Path | None, vocabulary: Vocabulary) -> None:
        self._rows = [(name, row) for name, count in _ROWS.items() for row in dev_rows(name, count, data)]
        self._asked = [(query := _query(row), vocabulary.tokens(query)) for _, row in self._rows]

    @torch.no_grad()
    def __call__(self, learner: Learner) -> dict[str, float]:
        """For `verify`, the AUC of a reply's worst word. For the other jobs, accuracy."""
        faults, labels, is_right = (defaultdict[str, list[float]](list) for _ in range(3))
        for batch in batches({n: (1, len(tokens)) for n, (_, tokens) in enumerate(self._asked)}, _BATCH_TOKENS, 1000):
            for number, reading in zip(batch, learner.reading.read([self._asked[n] for n in batch]), strict=True):
                name, row = self._rows[number]
                if "answer" in row:
                    faults[name].append(max(word.fault for word in reading.claims[0].words))
                    labels[name].append(row["label"] == "incorrect")
                else:
                    is_right[name].append(_is_right(row, self._asked[number][0], reading))
        scores = {name: fmean(own) for name, own in is_right.items()}
        scores |= {name: roc_auc_score(labels[name], own) for name, own in faults.items()}
        return {name: round(scores[name], 3) for name in _ROWS}
