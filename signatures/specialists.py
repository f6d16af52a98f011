"""The default reader of each stage of `grounded`, and its wording. After a change here, run `make calibrated`."""

from typing import Any

from veridic.models.specialists.kinds import Entailment, Extractive, Specialist, TextToText
from veridic.signatures.answer import UNANSWERABLE
from veridic.signatures.grounded import (
    AS_A_CLAIM,
    AS_A_SIDE,
    ChooseAnswer,
    FindAnswer,
    JudgeClaim,
    JudgeContradiction,
    JudgeRelevance,
    JudgeSameAnswer,
    JudgeTopic,
    PickOption,
    ReadAnswer,
    ReviewClaim,
)
from veridic.signatures.stance import LabelDirectly

_ENTAILS = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"  # It reads long premises, and knows no contradiction.
_INFERS = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"  # A side that is only implied takes more knowledge.
_CONTRADICTS = "cross-encoder/nli-deberta-v3-base"  # It knows contradiction, between single sentences.
_ANSWERS = "google/flan-t5-base"
_FINDS = "deepset/roberta-base-squad2"
_WEIGHS = "google/flan-t5-large"

_QUESTION = "{passage}\n\nAnswer this question from the text above. {question}"  # One wording, so it is read once.
_QUESTION_OR_NONE = '{passage}\n\nAnswer this question from the text above, or say "unanswerable". {question}'
_SUPPORTS = Entailment(_ENTAILS, "{evidence}", {"correct": "{claim}"}, "incorrect")
_CLASHES = Entailment(_CONTRADICTS, "{sentence}", {"yes": "{claim}"}, "no", relation="contradiction")

ANSWER: dict[Any, Specialist] = {
    FindAnswer: Extractive(_FINDS, "{question}", "{passage}", UNANSWERABLE),
    JudgeClaim: _SUPPORTS,
    ReadAnswer: TextToText(_WEIGHS, _QUESTION_OR_NONE),
    ChooseAnswer: TextToText(_WEIGHS, _QUESTION_OR_NONE, among="choices"),
    PickOption: TextToText(
        _ANSWERS,
        "{passage}\n\nGoing by the text above, answer this question. {question}\nOptions:\n{options}",
        among="options",
    ),
    # Answers that really differ score far below 0, and loose rewordings a little below it.
    JudgeSameAnswer: Entailment(
        _ENTAILS,
        AS_A_CLAIM.replace("{answer}", "{first}"),
        {"yes": AS_A_CLAIM.replace("{answer}", "{second}")},
        "no",
        bar=-2.0,
    ),
    JudgeContradiction: _CLASHES,
}

VERIFY: dict[Any, Specialist] = {
    JudgeClaim: _SUPPORTS,
    ReviewClaim: TextToText(
        _WEIGHS,
        "{evidence}\n\nIs the following claim fully supported by the text above? Say yes or no.\nClaim: {claim}",
        labels={"yes": "yes", "no": "no"},
    ),
    JudgeContradiction: _CLASHES,
    ReadAnswer: TextToText(_ANSWERS, _QUESTION),
    ChooseAnswer: TextToText(_ANSWERS, _QUESTION, among="choices"),
    JudgeRelevance: TextToText(
        _ANSWERS,
        "Question: {question}\nText: {response}\n\nDoes the text hold an answer to the question? Say yes or no.",
        labels={"yes": "yes", "no": "no"},
    ),
}

STANCE: dict[Any, Specialist] = {
    LabelDirectly: Entailment(_INFERS, "{text}", AS_A_SIDE, "neutral"),
    JudgeClaim: _SUPPORTS,
    # It entails "about" only for a text's main subject, so the bar is low. It was set on VAST's dev rows.
    JudgeTopic: Entailment(_ENTAILS, "{text}", {"yes": "This text is about {target}."}, "no", bar=-6.0),
}
