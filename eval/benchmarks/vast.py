"""VAST (Allaway and McKeown): https://github.com/emilyallaway/zero-shot-stance

New York Times comments on thousands of topics. A zero-shot topic is one that the training split lacks.
"""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from veridic.eval.benchmarks import stance_wiki
from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.sampling import digest

_REVISION = "e7c4775182b184730f350995f8260579c9e066fe"
COPIES = {"train": (), "dev": ("vast/raw_val_all_onecol.csv",), "test": ("vast/raw_test_all_onecol.csv",)}
LABELS = {"0": "against", "1": "favor", "2": "neutral", "AGAINST": "against", "FAVOR": "favor", "NONE": "neutral"}
SHOTS = {"0": "zero-shot", "1": "few-shot"}
PHENOMENA = ("Imp", "mlT", "mlS", "Qte", "Sarc")


def _load(split: str, data: Path | None) -> Iterator[Row]:
    url = github("emilyallaway/zero-shot-stance", _REVISION, f"data/VAST/vast_{split}.csv")
    repeats: Counter[str] = Counter()
    for record in File(f"vast/vast_{split}.csv", url, copies=COPIES[split]).records(data):
        # Always the lemmatised `topic_str`. In the synthetic neutral rows `new_topic` is still the post's own topic,
        # and taking `topic_str` for those alone would teach that a lemmatised target means neutral.
        columns = ("post", "topic_str", "label") if "post" in record else ("Tweet", "Target 1", "Stance 1")
        text, target, stance = (record[column].strip() for column in columns)
        if text == "#NAME?":  # A spreadsheet's error message has replaced the post.
            continue
        key = digest(text, target, LABELS[stance])
        repeats[key] += 1  # Repeated rows stay, to match the published counts.
        yield {
            "id": f"vast-{key}-{repeats[key]}",
            "text": text,
            "target": target,
            "label": LABELS[stance],
            "groups": {"shot": SHOTS[record["seen?"]]} | {name: "yes" for name in PHENOMENA if record.get(name) == "1"},
        }


BENCHMARKS = [
    Benchmark(
        name="vast",
        job="stance",
        summary="VAST: news comments on many topics, zero-shot and few-shot",
        source="https://github.com/emilyallaway/zero-shot-stance",
        metric="macro_f1",
        load=_load,
        splits=("train", "dev", "test"),
        main_group="shot",
        background=stance_wiki.passages,
    )
]
