"""SemEval-2016 Task 6 (Mohammad et al.): http://www.saifmohammad.com/WebPages/StanceDataset.htm

Tweets on six targets. The task's training rows are test rows here too, since it serves as a zero-shot test.
"""

from collections.abc import Iterator
from pathlib import Path

from veridic.eval.benchmarks import stance_wiki
from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File
from veridic.eval.benchmarks.sampling import digest

_URL = "http://alt.qcri.org/semeval2016/task6/data/uploads/stancedataset.zip"
_ENCODING = "latin-1"  # A few tweets hold bytes that are not UTF-8.
ARCHIVE = [
    File(f"semeval2016_task6/{name}.csv", _URL, member=f"StanceDataset/{name}.csv", encoding=_ENCODING)
    for name in ("train", "test")
]
TABLES = [
    File(
        f"semeval2016_task6/{name}-all-annotations.txt",
        "http://www.saifmohammad.com/WebPages/StanceDataset.htm",
        encoding=_ENCODING,
    )
    for name in ("trialdata", "trainingdata", "testdata-taskA", "testdata-taskB")
]
LABELS = {"FAVOR": "favor", "AGAINST": "against", "NONE": "neutral"}


def _load(split: str, data: Path | None) -> Iterator[Row]:
    for file in TABLES if any(table.find(data) for table in TABLES) else ARCHIVE:
        for record in file.records(data):
            # The organisers ended every tweet with this tag. Ids come from the text, as the archive has none.
            text, target = record["Tweet"].strip().removesuffix("#SemST").strip(), record["Target"]
            yield {
                "id": f"semeval-{digest(target, record['Tweet'])}",
                "text": text,
                "target": target,
                "label": LABELS[record["Stance"]],
                "groups": {"target": target},
            }


BENCHMARKS = [
    Benchmark(
        name="semeval",
        job="stance",
        summary="SemEval-2016 Task 6: tweets on six targets, all of them test rows",
        source=_URL,
        metric="f_avg",
        load=_load,
        splits=("test",),
        main_group="target",
        background=stance_wiki.passages,
        mean_over="target",
    )
]
