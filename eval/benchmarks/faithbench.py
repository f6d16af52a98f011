"""FaithBench (Bao et al.): https://github.com/vectara/FaithBench

Summaries by ten chat models, chosen because hallucination detectors disagree on them. The authors' annotators marked
the faulty spans. `peers` holds the detectors' verdicts, for a comparison on the same rows.
"""

from collections.abc import Iterator
from pathlib import Path

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.splitting import linked_splits
from veridic.text.words import words

_REVISION = "cf89797d82812c23b5d5e5c121f1d9b8983bbbce"
BATCHES = [
    File(f"faithbench/batch_{n}.json", github("vectara/FaithBench", _REVISION, f"data_for_release/batch_{n}.json"))
    for n in range(1, 17)
    if n != 13  # The release has no such batch.
]
DETECTORS = {
    "hhemv1": "HHEM-1",
    "hhem-2.1": "HHEM-2.1",
    "hhem-2.1-english": "HHEM-2.1-English",
    "trueteacher": "TrueTeacher",
    "true_nli": "TRUE-NLI",
    "gpt-3.5-turbo": "GPT-3.5-Turbo",
    "gpt-4-turbo": "GPT-4-Turbo",
    "gpt_4o": "GPT-4o",
}


def _phrases(source: str) -> list[str]:
    """Every run of eight words. Some sources are versions of another, or have sentences in common with it."""
    found = words(source)
    return [" ".join(found[start : start + 8]) for start in range(max(1, len(found) - 7))]


def _load(split: str, data: Path | None) -> Iterator[Row]:
    batches = [batch for batch in BATCHES if batch.find(data)] or BATCHES  # A data folder may hold only some.
    samples = [sample for batch in batches for sample in batch.records(data)[0]["samples"]]
    splits = linked_splits(_phrases(sample["source"]) for sample in samples)
    for sample, its_split in zip(samples, splits, strict=True):
        marks = {label.partition(".")[0] for span in sample["annotations"] for label in span["label"]}
        if its_split != split or ("Questionable" in marks and "Unwanted" not in marks):
            continue
        metadata = sample["metadata"]
        yield {
            "id": f"faithbench-{metadata['raw_sample_id']}",
            "answer": sample["summary"].strip(),
            "context": [sample["source"].strip()],
            "label": "incorrect" if "Unwanted" in marks else "correct",
            "peers": {
                name: "correct" if metadata[key] >= 0.5 else "incorrect"
                for key, name in DETECTORS.items()
                if metadata.get(key) is not None
            },
            "groups": {},
        }


BENCHMARKS = [
    Benchmark(
        name="faithbench",
        job="verify",
        summary="FaithBench: chat models' summaries on which hallucination detectors disagree",
        source="https://github.com/vectara/FaithBench",
        metric="balanced_accuracy",
        load=_load,
    )
]
