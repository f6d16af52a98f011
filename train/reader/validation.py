"""A small, fixed sample of dev rows, scored while the reader trains. It shows the trend, and chooses nothing."""

from pathlib import Path
from statistics import fmean

import torch
from sklearn.metrics import roc_auc_score

from veridic.reader.heads import FAULT, VERDICTS, likeliest_phrase
from veridic.reader.tokens import TEXT, Vocabulary
from veridic.text.words import occurs
from veridic.train.mixture import dev_rows
from veridic.train.reader.claims import passages_of
from veridic.train.reader.course import batched
from veridic.train.reader.examples import FAULTY, question_example, reply_example
from veridic.train.reader.learner import Learner

_VERIFY = {"ragtruth": 20, "qags": 16, "musique-hard": 16}
_ANSWER = {"squad-noisy": 16, "nq": 12}


class Validation:
    def __init__(self, data: Path | None, vocabulary: Vocabulary) -> None:
        self._course, self._rows = [], {}
        for name, count in (_VERIFY | _ANSWER).items():
            for row in dev_rows(name, count, data):
                asked = passages_of(row), row.get("question") or ""
                is_reply = name in _VERIFY
                example = reply_example(*asked, row["answer"], None, FAULTY) if is_reply else None
                if example := example or question_example(*asked, row["label"]):
                    self._course.append((example, vocabulary.tokens(example.query)))
                    self._rows[id(example)] = row

    @torch.no_grad()
    def __call__(self, learner: Learner) -> dict[str, float]:
        """The AUC of a reply's worst token, and the share of questions that one reading of the whole gets right."""
        faults, is_faulty, is_right = [], [], []
        for batch in batched(self._course):
            for (example, tokens), (whole, outputs, _) in zip(batch, learner.outputs(batch), strict=True):
                row, outputs = self._rows[id(example)], outputs[: len(tokens)]
                if example.answers is None:
                    faults.append(float(outputs[tokens.within(TEXT, example.query.claims)[0], FAULT].max()))
                    is_faulty.append(row["label"] == "incorrect")
                    continue
                logits = dict(zip(VERDICTS[3:6], whole[3:6].tolist(), strict=True))
                phrase = example.query.context[slice(*likeliest_phrase(tokens, outputs) or (0, 0))]
                is_found = row["label"] != "answered" or any(occurs(each, phrase) for each in row["reference"])
                is_right.append(is_found and max(logits, key=logits.__getitem__) == row["label"])
        return {"verify_auc": round(roc_auc_score(is_faulty, faults), 3), "answer_accuracy": round(fmean(is_right), 3)}
