"""ConFiQA (Bi et al., Context-DPO): https://github.com/byronBBL/Context-DPO

Questions over Wikidata paths whose context states altered facts: one hop (QA), or several hops with one (MR) or
all (MC) of them altered. The right answer is the context's; the real-world one is kept in `real_answers`.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from veridic.eval.benchmarks.base import Benchmark, Row
from veridic.eval.benchmarks.files import File, github
from veridic.eval.benchmarks.splitting import split_of
from veridic.text.words import normalise

FILES = {
    subset: File(
        f"confiqa/ConFiQA-{subset}.json",
        github("byronBBL/Context-DPO", "HEAD", f"ConFiQA/ConFiQA-{subset}.json"),
        copies=(f"confiqa/confiqa-{subset.lower()}.jsonl",),
    )
    for subset in ("QA", "MR", "MC")
}
_FIRST_NAME = re.compile(r"""(['"])(.+?)\1, """)


def _numbered(records: list[dict[str, Any]]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each question's place in the authors' file, and its record in their columns."""
    for number, record in enumerate(records):
        if "cf_context" in record:
            yield number, record
        elif record["ck_relation"] == "conflicting":  # SABER's copy, whose `ground_truth` is the real-world answer.
            columns = {
                "question": record["question"],
                "cf_context": record["ck_text"],
                "cf_answer": record["ck_target_answer"],
                "orig_answer": record["ground_truth_text"],
            }
            yield record["raw_idx"], record["metadata"] | columns


def _subject(record: dict[str, Any]) -> str:
    """The entity that the path starts from. The three subsets tell of the same entities in much the same words."""
    found = _FIRST_NAME.search(str(record.get("orig_path_labeled")))
    return normalise(found[2] if found else record["question"])


def _load(split: str, data: Path | None) -> Iterator[Row]:
    for subset, file in FILES.items():
        for number, record in _numbered(file.records(data)):
            if split_of(_subject(record)) != split:
                continue
            real = [record["orig_answer"], *record["orig_alias"]]
            shared = set(map(normalise, real))  # An alias of both would reward an answer from memory.
            aliases = [alias for alias in record["cf_alias"] if normalise(alias) not in shared]
            yield {
                "id": f"{subset}-{number}",
                "question": record["question"].strip(),
                "context": [record["cf_context"].strip()],
                "label": "answered",
                "reference": [record["cf_answer"], *aliases],
                "real_answers": real,
                "groups": {"subset": subset},
            }


BENCHMARKS = [
    Benchmark(
        name="confiqa",
        job="answer",
        summary="ConFiQA: one-hop and multi-hop questions over contexts with altered facts",
        source="https://github.com/byronBBL/Context-DPO",
        metric="string_match",
        load=_load,
        main_group="subset",
    )
]
