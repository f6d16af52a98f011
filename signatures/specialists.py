"""The default reader of each stage of `grounded`, and its wording. After a change here, run `make calibrated`."""

from typing import Any

from veridic.models.specialists.kinds import Entailment, Specialist, TextToText
from veridic.signatures.grounded import (
    ChooseAnswer,
    JudgeClaim,
    JudgeContradiction,
    JudgeRelevance,
    JudgeTopic,
    ReadAnswer,
)
from veridic.signatures.stance import LabelDirectly

_ENTAILS = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"  # It reads long premises, and knows no contradiction.
_CONTRADICTS = "cross-encoder/nli-deberta-v3-base"  # It knows contradiction, between single sentences.
_ANSWERS = "google/flan-t5-base"

_QUESTION = "{passage}\n\nAnswer this question from the text above. {question}"  # One wording, so it is read once.

VERIFY: dict[Any, Specialist] = {
    JudgeClaim: Entailment(_ENTAILS, "{evidence}", {"correct": "{claim}"}, "incorrect"),
    JudgeContradiction: Entailment(_CONTRADICTS, "{sentence}", {"yes": "{claim}"}, "no", relation="contradiction"),
    ReadAnswer: TextToText(_ANSWERS, _QUESTION),
    ChooseAnswer: TextToText(_ANSWERS, _QUESTION, among="choices"),
    JudgeRelevance: TextToText(
        _ANSWERS,
        "Question: {question}\nText: {response}\n\nDoes the text hold an answer to the question? Say yes or no.",
        labels={"yes": "yes", "no": "no"},
    ),
}

STANCE: dict[Any, Specialist] = {
    LabelDirectly: Entailment(
        _ENTAILS,
        "{text}",
        {"favor": "The author is in favor of {target}.", "against": "The author is against {target}."},
        "neutral",
    ),
    # It entails "about" only for a text's main subject, so the bar is low. It was set on VAST's dev rows.
    JudgeTopic: Entailment(_ENTAILS, "{text}", {"yes": "This text is about {target}."}, "no", bar=-6.0),
}
