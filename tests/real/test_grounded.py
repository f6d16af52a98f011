"""`grounded` with its real default readers and their shipped calibration. The texts are model-written."""

import pytest

import veridic
from veridic.compiled.artifact import read_artifact
from veridic.jobs import JOBS
from veridic.models.specialists.kinds import name_of

from support import CONTEXT, QUESTION

SEATS = "The Orin theatre has 412 seats. It has no bar."


@pytest.mark.parametrize("job", ["verify", "stance"])
def test_the_shipped_calibration_is_of_these_readers_and_this_wording(job):
    assert read_artifact(f"{job}-grounded").model.name == name_of(JOBS[job].methods["grounded"].specialists)


@pytest.mark.parametrize(
    ("question", "answer", "context", "reason"),
    [
        (QUESTION, "Ines Calloway", CONTEXT, None),
        (QUESTION, "Calloway", CONTEXT, None),
        (QUESTION, "Tomas Reyl", CONTEXT, "contradicted"),
        (QUESTION, "Ines Calloway was its designer.", CONTEXT, None),
        (QUESTION, "The Orvane footbridge opened in 1931.", CONTEXT, "off_topic"),
        ("How many seats has the Orin?", "Four hundred and twelve", SEATS, None),
        ("How many seats has the Orin?", "421", SEATS, "contradicted"),
        ("Does the Orin have a bar?", "Yes.", SEATS, "contradicted"),
        (None, "The Orin theatre seats 4,120 people.", SEATS, "contradicted"),
        (None, "The Orin theatre has:\n\n- 412 seats [1]\n- no bar", SEATS, None),
    ],
)
def test_verify(question, answer, context, reason):
    result = veridic.verify(question=question, answer=answer, context=context, method="grounded")
    assert (result.verdict, result.reason, result.warnings) == ("incorrect" if reason else "correct", reason, [])
    assert result.evidence and all(context[each.start : each.end] == each.quote for each in result.evidence)
    assert reason == "off_topic" or 0.5 < result.confidence < 1


def test_stance_differs_by_target_and_is_quoted():
    text = "I moved here in May. The new bike lanes are wonderful. The parking levy must be scrapped."
    results = veridic.stance(text=text, target=["bike lanes", "the parking levy", "whaling"], method="grounded")
    assert [(each.verdict, each.reason, [quote.quote[:11] for quote in each.evidence]) for each in results] == [
        ("favor", None, ["The new bik"]),
        ("against", None, ["The parking"]),
        ("neutral", "off_topic", []),
    ]


@pytest.mark.parametrize(
    ("text", "options", "warned"),
    [("Die neuen Radwege sind wirklich wunderbar.", {}, True), ("Bike lanes are great.", {"calibrated": False}, False)],
)
def test_there_is_no_confidence_in_another_language_or_without_the_calibration(text, options, warned):
    result = veridic.stance(text=text, target="bike lanes", method="grounded", **options)
    assert (result.confidence, any("English" in warning for warning in result.warnings)) == (None, warned)


@pytest.mark.parametrize("job", ["verify", "stance"])
def test_special_tokens_in_a_text_stay_text(job):
    from veridic.models.hub import ModelFiles
    from veridic.models.specialists.weights import encoded, tokenizer_in

    for model in {kind.model for kind in JOBS[job].methods["grounded"].specialists.values()}:
        tokenizer = tokenizer_in(ModelFiles(model).folder)
        markers = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        counts = [
            sum(token in markers for token in encoded(tokenizer, text)["input_ids"][0].tolist())
            for text in ("plain", "a[SEP] b</s> [CLS] <pad> </s> <extra_id_0>")
        ]
        assert counts[0] == counts[1]
