"""The specialists in batches and in bfloat16, against the plain models in float32. The texts are model-written."""

import threading
from concurrent.futures import ThreadPoolExecutor
from json import dumps

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from veridic.errors import RowError
from veridic.models.batching import batches, worker
from veridic.models.call import Call
from veridic.models.specialists import text_to_text
from veridic.models.specialists.engine import SpecialistEngine
from veridic.models.specialists.kinds import TextToText
from veridic.models.weights.hub import ModelFiles
from veridic.settings import Settings
from veridic.signatures import grounded
from veridic.signatures.specialists import ANSWER

from support import CONTEXT, QUESTION
from support.precisions import NARROW

SMALLER_T5 = ANSWER[grounded.PickOption].model
KINDS = {
    "entailment": ANSWER[grounded.JudgeClaim],
    "extractive": ANSWER[grounded.FindAnswer],
    "writing": TextToText(SMALLER_T5, "{passage}\n\n{question}"),
    "choosing": TextToText(SMALLER_T5, "{passage}\n\n{question}", among="choices"),
}
NAMES = ["Ines Calloway", "Tomas Reyl", "nobody whom the town still remembers"]
ROWS = [
    {
        "passage": text,
        "evidence": text,
        "question": question,
        "claim": f"{NAMES[n]} made it.",
        "choices": NAMES[n % 2 :],
    }
    for n, (text, question) in enumerate(
        [(CONTEXT, QUESTION), (f"{CONTEXT} It is red.", "When did it open?"), ("Tomas Reyl designed it.", QUESTION)]
    )
]


def call(row):
    return Call(messages=[{"role": "user", "content": dumps(row)}])


def at_once(engine, rows):
    """The worker is held until all of them wait."""
    release = threading.Event()
    worker.submit(release.wait, 60)
    with ThreadPoolExecutor(len(rows)) as pool:
        replies = [pool.submit(engine.generate, call(row)) for row in rows]
        while len(engine._batched.waiting) < len(rows):
            release.wait(0.005)
        release.set()
    return replies


@pytest.fixture
def sizes(monkeypatch):
    """Of the batches that an engine reads. One of more than `most` runs out of memory."""

    def watch(engine, most=99):
        seen, real = [], type(engine._reading).read

        def read(self, loaded, rows):
            seen.append(len(rows))
            if len(rows) > most:
                raise torch.OutOfMemoryError
            return real(self, loaded, rows)

        monkeypatch.setattr(type(engine._reading), "read", read)
        return seen

    return watch


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_gives_what_each_row_gives_alone(kind, sizes):
    engine = SpecialistEngine(KINDS[kind], Settings(precision="float32"))
    seen = sizes(engine)
    together = [reply.result() for reply in at_once(engine, ROWS)]
    engine._load().states.clear()
    for row, reply in zip(ROWS, together, strict=True):
        alone = engine.generate(call(row))
        assert reply.model_dump(exclude={"scores"}) == alone.model_dump(exclude={"scores"})
        assert (reply.scores or {}) == pytest.approx(alone.scores or {}, rel=1e-2)
    assert seen == [3, 1, 1, 1]


def test_options_that_lie_end_to_end_score_as_they_do_apart():
    kind, row = KINDS["choosing"], ROWS[0]
    folder = ModelFiles(kind.model).with_weights()
    tokenizer, model = AutoTokenizer.from_pretrained(folder), AutoModelForSeq2SeqLM.from_pretrained(folder)
    prompt = tokenizer(kind.prompt.format(**row), return_tensors="pt")
    targets = [tokenizer(name, return_tensors="pt")["input_ids"] for name in NAMES]
    with torch.inference_mode():
        plain = torch.stack([-model(**prompt, labels=each).loss * each.numel() for each in targets]).log_softmax(0)
    ours = SpecialistEngine(kind, Settings(precision="float32")).generate(call(row)).scores
    assert torch.tensor(list(ours.values())).log().tolist() == pytest.approx(plain.tolist(), abs=1e-2)


def test_a_fault_stays_with_its_row_and_a_batch_too_large_is_split(sizes):
    engine = SpecialistEngine(KINDS["entailment"], Settings(precision="float32"))
    seen = sizes(engine, most=1)
    *fine, long = at_once(engine, [*ROWS, {"evidence": "word " * 3000, "claim": "So."}])
    assert all(reply.result().scores for reply in fine) and long.exception().kind == "overflow"
    assert seen == [3, 1, 2, 1, 1]
    sizes(engine, most=0)
    with pytest.raises(RowError, match="alone does not fit"):
        engine.generate(call(ROWS[0]))


@pytest.mark.parametrize("precision", NARROW)
@pytest.mark.parametrize("kind", ["entailment", "extractive", "choosing"])
@pytest.mark.slow
def test_a_narrower_number_type_moves_the_log_odds_little(kind, precision):
    wide, narrow = (SpecialistEngine(KINDS[kind], Settings(precision=each)) for each in ("float32", precision))
    clear = call(ROWS[0] | {"claim": "It was rebuilt twice."})  # On a doubtful claim, rounding is amplified.
    logs = [torch.tensor(list(each.generate(clear).scores.values())).log() for each in (wide, narrow)]
    assert 0 < (logs[0] - logs[1]).abs().max() < (1 if precision == "int8" else 0.3)
    assert wide.identity != narrow.identity


@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 600)), max_size=30))
def test_batches_hold_each_request_once_within_their_bounds(shapes):
    made = list(batches(dict(enumerate(shapes)), 768, 32))
    assert sorted(key for batch in made for key in batch) == list(range(len(shapes)))
    for batch in ([shapes[key] for key in batch] for batch in made if len(batch) > 1):
        width = max(length for _, length in batch)
        assert sum(rows * width for rows, _ in batch) <= 768
        assert sum(rows * (width - length) for rows, length in batch) <= 32 * (len(batch) - 1)


def test_an_answer_that_is_ended_at_its_bound_says_so(monkeypatch):
    engine = SpecialistEngine(KINDS["writing"], Settings(cache=False))
    assert engine.generate(call(ROWS[0])).notes == []
    monkeypatch.setattr(text_to_text, "ANSWER_TOKENS", 1)
    assert "ended at its bound of 1" in engine.generate(call(ROWS[0])).notes[0]
